import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr

import genoscale as gs
from tests.formats.helpers import assert_same, converted, save
from tests.tools import needs

MICE = Path("/usr/share/doc/gemma/example/mouse_hs1940.bed.gz")


def vcf(path, samples, records):
    head = '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    head += "".join(f"##contig=<ID={name}>\n" for name in dict.fromkeys(one[0] for one in records))
    rows = [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]]
    rows += [
        [contig, at, ".", ref, alt, ".", ".", ".", "GT", *calls] for contig, at, ref, alt, calls in records
    ]
    return save(path, head + "".join("\t".join(map(str, row)) + "\n" for row in rows))


RECORDS = [
    ("1", 10, "A", "C", ["0/0", "0|1", "1/1", "1/1"]),
    ("1", 20, "G", "T,GA", ["1/2", "2/2", "0/0", "0/1"]),
    ("1", 30, "C", "T", ["./.", "1/1", "1/1", "./0"]),
    ("1", 40, "C", ".", ["0/0", "0/0", "0/0", "0/0"]),
    ("X", 5, "TAA", "TA,*", ["1", "0/1", "0", "2/1"]),
]
EXPECTED = pd.DataFrame(
    [[0, 1, 2, 2], [1, 0, 0, 1], [1, 2, 0, 0], [2, 2, 2, 2], [1, 1, 0, 1]],
    ["1:10:A>C", "1:20:G>T", "1:20:G>GA", "1:30:C>T", "X:5:TA>T"],
    list("abcd"),
)


def test_each_allele_is_a_feature_and_a_gap_gets_the_commonest_dosage(tmp_path, caplog):
    caplog.set_level("INFO")
    path = vcf(tmp_path / "calls.vcf", "abcd", RECORDS)
    assert_same(converted(path), EXPECTED)
    assert "2 calls are missing" in caplog.text
    gs.convert(path, tmp_path / "store")
    ds = gs.open(tmp_path / "store")
    assert list(ds.missing_calls.values) == [1, 0, 0, 1]
    assert list(ds.position.values) == [10, 20, 20, 30, 5]
    assert list(ds.alt.values) == ["C", "T", "GA", "T", "T"]


@pytest.mark.parametrize("empty", ["\n", "\r\n", " \n", "\t" * 12 + "\n"])
def test_empty_lines_are_passed_over(tmp_path, empty):
    lines = vcf(tmp_path / "calls.vcf", "abcd", RECORDS).read_text().splitlines(keepends=True)
    assert_same(
        converted(save(tmp_path / "gaps.vcf", "".join([*lines[:-2], empty, *lines[-2:], empty]))), EXPECTED
    )


def test_an_empty_line_excuses_no_damaged_one(tmp_path):
    text = vcf(tmp_path / "calls.vcf", "abcd", RECORDS).read_text().replace("\t0|1\t1/1\t1/1", "")
    with pytest.raises(gs.GenoscaleError, match="Cannot read the genotypes"):
        converted(save(tmp_path / "gaps.vcf", text + "\n"))


@needs("bcftools")
@pytest.mark.parametrize("form", "bzu")
def test_bcf_and_bgzip_equal_the_text_and_a_cut_one_is_refused(tmp_path, form):
    path = vcf(tmp_path / "calls.vcf", "abcd", RECORDS)
    subprocess.run(["bcftools", "view", f"-O{form}", "-o", tmp_path / "packed", path], check=True)
    assert_same(converted(tmp_path / "packed"), EXPECTED)
    cut = save(tmp_path / "cut", (tmp_path / "packed").read_bytes()[:-40])
    with pytest.raises(gs.GenoscaleError, match="cut"):
        converted(cut)


@pytest.mark.parametrize("lost", [2, 5, 17, 30])
def test_a_cut_text_is_refused(tmp_path, lost):
    whole = vcf(tmp_path / "calls.vcf", "abcd", RECORDS[:3]).read_bytes()
    with pytest.raises(gs.GenoscaleError, match="cut"):
        converted(save(tmp_path / "cut.vcf", whole[:-lost]))


def test_vcf_zarr(tmp_path):
    group = zarr.open_group(tmp_path / "calls.vcz", mode="w", zarr_format=2)
    calls = [
        [([-1 if one == "." else int(one) for one in call[::2]] + [-2])[:2] for call in r[4]] for r in RECORDS
    ]
    arrays = {
        "call_genotype": np.array(calls, np.int8),
        "sample_id": np.array(list("abcd"), "T"),
        "contig_id": np.array(["1", "X"], "T"),
        "variant_contig": np.array([0, 0, 0, 0, 1]),
        "variant_position": np.array([one[1] for one in RECORDS]),
        "variant_allele": np.array([[ref, *alt.split(","), ""][:3] for _, _, ref, alt, _ in RECORDS], "T"),
    }
    for name, values in arrays.items():
        group.create_array(name, data=values, chunks=(2, *values.shape[1:]))
    assert_same(converted(tmp_path / "calls.vcz"), EXPECTED)


@needs("bcftools")
def test_tuberculosis_equals_bcftools_and_names_its_causes(public_data, tmp_path):
    folder = public_data / "tuberculosis"
    gs.convert(folder / "mtb_clade.vcf.gz", tmp_path / "store")
    query = ["bcftools", "query", "-f", r"%CHROM:%POS:%REF>%ALT\t[%GT]\n", folder / "mtb_clade.vcf.gz"]
    names, calls = zip(*map(bytes.split, subprocess.check_output(query).splitlines()), strict=True)
    ds = gs.open(tmp_path / "store", folder / "mtb_clade.isoniazid_phenotype.phen")
    assert list(ds.feature_name.values) == list(map(bytes.decode, names))
    np.testing.assert_array_equal(
        ds.counts.values.ravel(), np.frombuffer(b"".join(calls), np.uint8) - ord("0")
    )
    reference = [folder / "NC_000962.3.fasta.gz", folder / "H37Rv.gff.gz"]
    result = gs.fit(ds, "isoniazid_phenotype", reference=reference)
    assert list(result.features["change"][:2]) == ["katG S315T", "fabG1 c.-15C>T"]


@needs("plink1.9", str(MICE))
def test_mice_equal_plinks_export(tmp_path):
    for ending in ("bed", "bim", "fam"):
        with gzip.open(MICE.with_name(f"mouse_hs1940.{ending}.gz")) as packed:
            save(tmp_path / f"mice.{ending}", packed.read())
    # PLINK leaves out the variants that have no position.
    listed = pd.read_csv(tmp_path / "mice.bim", sep=r"\s+", header=None)
    command = "plink1.9 --bfile mice --keep-allele-order --recode A-transpose --out mice --silent"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    theirs = pd.read_csv(tmp_path / "mice.traw", sep="\t", index_col="SNP").iloc[:, 5:]
    ours = converted(tmp_path / "mice.bed")
    assert_same(converted(MICE), ours)
    np.testing.assert_array_equal(ours.set_axis(listed[1]).loc[theirs.index], theirs)
    shutil.copy(tmp_path / "mice.fam", tmp_path / "short.fam")
    shutil.copy(tmp_path / "mice.bim", tmp_path / "short.bim")
    with pytest.raises(gs.GenoscaleError, match="does not have the size"):
        converted(save(tmp_path / "short.bed", (tmp_path / "mice.bed").read_bytes()[:-485]))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A haploid model in which the allele T at 1:100 is resistance."""
    folder, rng = tmp_path_factory.mktemp("variants"), np.random.default_rng(0)
    calls = rng.integers(2, size=(40, 80))
    samples = [f"s{i}" for i in range(80)]
    records = [("1", 100 * (i + 1), "C", "T", list(row)) for i, row in enumerate(calls)]
    gs.convert(vcf(folder / "train.vcf", samples, records), folder / "store")
    result = gs.fit(folder / "store", np.where(calls[0], "R", "S"))
    assert list(result.features["feature"]) == ["1:100:C>T"]
    return result.model, folder, np.where(calls[0], "R", "S")


def test_a_file_and_its_store_get_the_same_calls(trained):
    model, folder, truth = trained
    for given in ("train.vcf", "store"):
        assert list(model.predict(folder / given)["prediction"]) == list(truth)


def test_calls_that_a_store_filled_in_are_no_evidence(trained, tmp_path):
    calls = [["1", "1", "0", "."]] + [["1", "1", "0", "." if i % 2 else "0"] for i in range(39)]
    records = [("1", 100 * (i + 1), "C", "T", row) for i, row in enumerate(calls)]
    gs.convert(vcf(tmp_path / "new.vcf", "abcd", records), tmp_path / "store")
    assert trained[0].predict(tmp_path / "store")["status"].iloc[[0, 3]].eq("ok").tolist() == [True, False]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (("1", 100, "C", "T", ["1"]), "R"),
        (("chr1", 100, "C", "T", ["1/1"]), "R"),
        (("1", 100, "C", "A,T", ["2"]), "R"),
        (("1", 100, "CA", "TA", ["1"]), "R"),
        (("1", 100, "C", "A", ["1"]), "S"),
        (("1", 100, "T", "C", ["0"]), "R"),
        (("1", 100, "T", "C", ["1"]), "S"),
        (("1", 777, "C", "T", ["1"]), "S"),
        (("1", 100, "C", "T", ["."]), None),
        (("1", 100, "C", ".", ["."]), None),
        (("1", 100, "G", "A", ["1"]), None),
    ],
)
def test_variants_are_matched_by_position_and_alleles(trained, tmp_path, record, expected):
    others = [
        (record[0], at, "C", "T", ["1/1" if "/" in record[4][0] else "1"]) for at in range(800, 4000, 200)
    ]
    (call,) = trained[0].predict(vcf(tmp_path / "new.vcf", ["new"], [record, *others])).itertuples()
    assert call.status != "ok" if expected is None else (call.prediction, call.status) == (expected, "ok")
