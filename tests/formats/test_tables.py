import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from xopen import xopen

from genoscale.formats import table
from genoscale.text import stream
from tests.formats.helpers import assert_reads, assert_refused, assert_same, converted, lookup, save

EXPECTED = pd.DataFrame([[1, 0, 2], [0, 30, 4], [5, 6, 0]], ["g1", "g2", "g3"], ["a", "b", "c"])
CLEAN = "gene,a,b,c\ng1,1,0,2\ng2,0,30,4\ng3,5,6,0\n"
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "separator after the header": CLEAN.replace("c\n", "c,\n"),
    "separator after every line": CLEAN.replace("\n", ",\n"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "rows of separators": CLEAN.replace("g2", ",,,\ng2") + ",,,\n",
    "title": "Counts\n" + CLEAN,
    "padded title": "Counts,,,\n,,,\n" + CLEAN,
    "title of several words": "Counts of the genes from run one\n\n" + CLEAN,
    "export details": "Exported,2024\nBy,me\n\n" + CLEAN,
    "comments": "# made by a program\n# version 2\n" + CLEAN,
    "many comments": "# a setting\n" * 100 + CLEAN,
    "header as a comment": "#" + CLEAN,
    "Excel's sep line": "sep=,\n" + CLEAN,
    "header one cell short": CLEAN.replace("gene,", ""),
    "R's quotes": '"a","b","c"\n"g1",1,0,2\n"g2",0,30,4\n"g3",5,6,0\n',
    "every cell quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "whole numbers with points": CLEAN.replace("30", "30.0").replace("0,2", "0.0,2e0"),
}


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, form, separator):
    assert_reads(save(tmp_path / "t.txt", SAVED[form].replace(",", separator)), EXPECTED)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
def test_compression_is_told_from_the_content(tmp_path, ending):
    with xopen(tmp_path / f"t.{ending}", "w", threads=0) as file:
        file.write(CLEAN)
    assert_reads((tmp_path / f"t.{ending}").rename(tmp_path / "t.csv"), EXPECTED)
    assert_reads(save(tmp_path / f"unpacked.{ending}", CLEAN), EXPECTED)


def test_gzip_members_are_all_read(tmp_path):
    members = gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode())
    assert_reads(save(tmp_path / "t.gz", members), EXPECTED)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("missing", [3, 200])
def test_a_cut_off_archive_is_refused(tmp_path, ending, missing):
    path = tmp_path / f"t.{ending}"
    with xopen(path, "w", threads=0) as file:
        file.write("gene,a,b\n" + "".join(f"g{i},{i},{i * i}\n" for i in range(500)))
    assert_refused(save(path, path.read_bytes()[:-missing]), str(path), "cut off", "line")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_damaged_archive_is_refused(tmp_path, compress):
    data = bytearray(compress(CLEAN.encode()))
    data[len(data) // 2] ^= 1
    assert_refused(save(tmp_path / "t", bytes(data)), "damaged")


@pytest.mark.parametrize("corner", ["gene", "", None])
@pytest.mark.parametrize(
    "samples", [["007", "1e5", "100052.1246450"], ["NA", "6952_7#3", "a:b"], ["x/y", "<script>", "=1+1"]]
)
def test_sample_names_stay_text(tmp_path, samples, corner):
    header = "\t".join(samples if corner is None else [corner, *samples])
    path = save(tmp_path / "t", header + CLEAN[CLEAN.index("\n") :].replace(",", "\t"))
    assert_reads(path, EXPECTED.set_axis(samples, axis=1))


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
def test_feature_names_are_kept_whole(tmp_path, separator):
    names = ["a b, c; 1 2 3", "x~~~y", "ACGT" * 1500, 'the "best"', "NA", "007", "#5", "β-lactamase"]
    expected = pd.DataFrame(np.arange(16).reshape(8, 2), names, ["a", "b"])
    expected.to_csv(tmp_path / "t", sep=separator, index_label="gene")
    assert_reads(tmp_path / "t", expected)


def test_commas_in_the_names_of_a_space_separated_table(tmp_path):
    path = save(tmp_path / "t", "pattern_id a b\nAC,GT,TT 1 0\nCC,GG 0 1\n")
    assert_reads(path, pd.DataFrame([[1, 0], [0, 1]], ["AC,GT,TT", "CC,GG"], ["a", "b"]))


@pytest.mark.parametrize("above", ["", "Counts\n", "Counts\n\n", "# a comment\n"])
@pytest.mark.parametrize("header", ["gene\ta\n", "a\n", "\ta\n"])
def test_a_table_of_one_sample(tmp_path, above, header):
    assert_reads(save(tmp_path / "t", above + header + "g1\t1\ng2\t0\ng3\t5\n"), EXPECTED[["a"]])


@pytest.mark.parametrize(
    ("count", "dtype"),
    [(255, "uint8"), (256, "uint16"), (70_000, "uint32"), (2**53, "uint64"), (-1, "int8"), (0.1, "float64")],
)
def test_a_wide_value_on_the_last_line_is_exact(tmp_path, monkeypatch, count, dtype):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 256)
    path = save(tmp_path / "t", "gene,a,b\n" + "".join(f"g{i},1,0\n" for i in range(300)) + f"z,1,{count}\n")
    found = converted(path)
    assert found.loc["z", "b"] == count
    assert found["a"].sum() == 301
    assert found["b"].dtype == dtype
    assert lookup(path, ["z"]).counts["z"].tolist() == [1, count]


@pytest.mark.parametrize(
    ("row", "phrases"),
    [
        ("g2,0,,4", ["column 3", "'b'", "empty"]),
        ("g2,0,NA,4", ["column 3", "'NA'"]),
        ("g2,NA,NA,NA", ["column 2", "'NA'"]),
        ("g2,0,nan,4", ["column 3", "'nan'"]),
        ("g2,0,inf,4", ["column 3", "'inf'"]),
        ("g2,0,1e999,4", ["column 3", "too large"]),
        (f"g2,0,{2**53 + 1},4", ["column 3", "too large"]),
        ("g2,0,3x,4", ["column 3", "'3x'"]),
        ("g2,0,1_0,4", ["column 3", "'1_0'"]),
        ('g2,0,"1,234",4', ["column 3", "thousands"]),
        ("g2,0,30", ["column 4", "'c'"]),
        ("g2,0,30,", ["column 4", "'c'"]),
        ("g2", ["column 2"]),
        ("g2,0,30,4,1", ["column 5"]),
        ('"g2,0,30,4', ["quote"]),
    ],
)
@pytest.mark.parametrize("line", [2, 3, 5])
def test_a_bad_row_is_named_by_file_line_and_column(tmp_path, row, phrases, line):
    lines = CLEAN.split()
    lines.insert(line - 1, row)
    path = save(tmp_path / "t.csv", "\r\n".join(lines))
    assert_refused(path, f"{path}, line {line}", *phrases)


def test_line_numbers_run_on_through_chunks_and_blank_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 64)
    path = save(tmp_path / "t", "gene,a\r\n" + "".join(f"g{i},1\r\n\r\n" for i in range(400)) + "z,?\r\n")
    assert_refused(path, "line 802, column 2")


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("gene,a,b\n", "rows of counts"),
        ("some\nwords\nonly\n", "only the column"),
        (CLEAN.replace("c\n", "a\n"), "'a' more than once"),
        (CLEAN.replace(",b,", ",,"), "--drop-column 3"),
        (CLEAN.replace(",c\n", "\n"), "3 are expected"),
        (CLEAN.replace("gene,a,b,c", "a,b"), "are expected"),
        (CLEAN.replace("gene,a,b,c\n", ""), "not like a header"),
        (CLEAN + "Total,6,36,6\n", "'Total'"),
        ("@read\nACGT\n+\nIIII\n", "reads"),
    ],
)
def test_what_is_no_count_table_is_refused(tmp_path, content, phrase):
    assert_refused(save(tmp_path / "t", content), phrase)


def test_a_missing_file_is_named(tmp_path):
    assert_refused(tmp_path / "absent.csv", "absent.csv does not exist")


def test_a_table_without_a_header_takes_its_samples_from_a_file(tmp_path):
    path = save(tmp_path / "t", CLEAN.replace("gene,a,b,c\n", ""))
    assert_reads(path, EXPECTED, sample_names=save(tmp_path / "names", "a\nb\nc\n"))


def test_skip_lines_settles_a_doubtful_header(tmp_path):
    path = save(tmp_path / "t", "group,x,y,z\n" + CLEAN)
    assert_reads(path, EXPECTED, skip_lines=1)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_or_refused(tmp_path, encoding):
    path = save(tmp_path / "t", CLEAN.replace("g2", "gé").encode(encoding))
    assert_refused(path, "--encoding")
    assert_reads(path, EXPECTED.rename({"g2": "gé"}), encoding=encoding)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_decimal_commas(tmp_path, separator):
    (EXPECTED / 4).to_csv(tmp_path / "t", sep=separator, decimal=",")
    assert_reads(tmp_path / "t", EXPECTED / 4)


@pytest.mark.parametrize(("separator", "mark"), [(";", ","), (";", "."), ("\t", ",")])
def test_a_mark_that_may_group_thousands_is_not_guessed(tmp_path, separator, mark):
    path = save(tmp_path / "t", CLEAN.replace(",", separator).replace("30", f"1{mark}234"))
    assert_refused(path, "line 3, column 3", "--decimal")
    assert_reads(path, EXPECTED.replace(30, 1.234), decimal=mark)


def test_true_and_false(tmp_path):
    (EXPECTED > 0).to_csv(tmp_path / "t")
    assert_reads(tmp_path / "t", (EXPECTED > 0).astype(int))


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(("label", "values"), [("remark", ["x", "y", "z"]), ("Length", [900, 21, 333])])
def test_an_unknown_annotation_is_never_a_sample(tmp_path, place, label, values):
    annotated = EXPECTED.copy()
    annotated.insert(place, label, values)
    annotated.to_csv(tmp_path / "t")
    assert_refused(tmp_path / "t", f"--drop-column '{label}'")
    assert_reads(tmp_path / "t", EXPECTED, drop_columns=[label])
    assert_refused(tmp_path / "t", "no column 'typo'", drop_columns=[label, "typo"])


def test_a_sample_named_like_an_annotation_is_kept_on_request(tmp_path):
    path = save(tmp_path / "t", CLEAN.replace(",c", ",End"))
    assert_reads(path, EXPECTED.rename(columns={"c": "End"}), format="table")


def test_dropping_the_first_column_makes_the_next_the_names(tmp_path):
    EXPECTED.reset_index(names="gene").to_csv(tmp_path / "t")
    assert_reads(tmp_path / "t", EXPECTED, drop_columns=["1"])


def test_samples_as_rows_in_many_slabs(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 512)
    monkeypatch.setattr(table, "SLAB_BYTES", 700)
    counts = np.random.default_rng(0).poisson(2, (60, 90))
    counts[-1, -1] = 70_000
    expected = pd.DataFrame(counts, [f"g{i}" for i in range(60)], [f"{i:03}" for i in range(90)])
    expected.T.to_csv(tmp_path / "t")
    assert_reads(tmp_path / "t", expected, samples_as_rows=True)


def test_a_sample_on_two_rows_is_named(tmp_path):
    assert_refused(
        save(tmp_path / "t", CLEAN.replace("g3", "g1")), "'g1' more than once", samples_as_rows=True
    )


def test_a_feature_name_twice_is_kept_and_is_ambiguous_only_if_the_rows_differ(tmp_path):
    path = save(tmp_path / "t", CLEAN + "g1,9,9,9\ng2,0,30,4\n")
    extra = pd.DataFrame([[9, 9, 9], [0, 30, 4]], ["g1", "g2"], EXPECTED.columns)
    assert_same(converted(path), pd.concat([EXPECTED, extra]))
    assert lookup(path, ["g1", "g2", "g3"]).ambiguous == {"g1"}


def test_featurecounts(tmp_path):
    rows = "".join(
        f"{name}\tc1;c1\t1;40\t30;60\t+;+\t52\t{a}\t{b}\t{c}\n" for name, a, b, c in EXPECTED.itertuples()
    )
    header = '# Program:featureCounts; Command:"featureCounts" "-a"\n'
    header += "Geneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\tc\n"
    assert_reads(save(tmp_path / "t", header + rows), EXPECTED)


@pytest.mark.parametrize("taxonomy", [None, ["k__Bacteria; p__X", "", ""]])
@pytest.mark.parametrize("samples", [["a", "b", "c"], ["1", "2", "3"]])
def test_biom(tmp_path, taxonomy, samples):
    expected = EXPECTED.set_axis(samples, axis=1)
    frame = expected.astype(float).assign(**{"taxonomy": taxonomy} if taxonomy else {})
    path = save(
        tmp_path / "t", "# Constructed from biom file\n" + frame.to_csv(sep="\t", index_label="#OTU ID")
    )
    assert_reads(path, expected)
    assert converted(path).dtypes.iloc[0] == np.uint8


def test_kmtricks_partitions(tmp_path):
    kmers = ["AAAACCCCG", "AAAACCCGG", "AAAACCGGG"]
    expected = EXPECTED.set_axis(kmers)
    for number, rows in enumerate([kmers[:2], kmers[2:]]):
        save(
            tmp_path / f"run/matrices/matrix_{number}.count.txt",
            expected.loc[rows].to_csv(sep=" ", header=False),
        )
    assert_refused(tmp_path / "run/matrices", "--sample-names")
    listing = save(tmp_path / "samples.fof", "a : /x/a.fa ; /x/a2.fa ! 2\nb: b.fa\nc : c.fa\n")
    assert_reads(tmp_path / "run/matrices", expected, sample_names=listing)
    listing.rename(tmp_path / "run/kmtricks.fof")
    assert_reads(tmp_path / "run", expected)
    assert_refused(tmp_path / "run", "names 2 samples", sample_names=save(listing, "a\nb\n"))


def test_kmtricks_partitions_of_one_sample_are_not_dumps(tmp_path):
    save(tmp_path / "kmtricks.fof", "a : a.fa\n")
    save(tmp_path / "matrices/matrix_0.txt", "AAAACCCCG 1\n")
    save(tmp_path / "matrices/matrix_1.txt", "AAAACCCGG 2\n")
    assert_reads(tmp_path, pd.DataFrame({"a": [1, 2]}, ["AAAACCCCG", "AAAACCCGG"]))


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ({"format": "xml"}, "fsm-lite, table"),
        ({"encoding": "klingon"}, "unknown"),
        ({"decimal": "x"}, "--decimal"),
    ],
)
def test_a_bad_option_is_named(tmp_path, option, phrase):
    assert_refused(save(tmp_path / "t", CLEAN), phrase, **option)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gonorrhoea/azm_sr_gwas_filtered_unitigs.Rtab.gz", {"sep": " "}),
        ("microbiome/qin2014_otutable.txt.gz", {"sep": "\t"}),
        ("pyseer/presence_absence_smaller_space.Rtab", {"sep": "\t"}),
        ("formats/biom/feature-table.tsv", {"sep": "\t", "skiprows": 1}),
        ("formats/roary/expected_gene_presence_and_absence.Rtab", {"sep": "\t"}),
        ("formats/unitig-caller/bifrost_query.rtab", {"sep": "\t"}),
        ("formats/featureCounts/toy_input.counts.txt", {"sep": "\t", "skiprows": 1, "usecols": [0, 6, 7, 8]}),
    ],
)
def test_public_tables_equal_pandas(public_data, name, settings):
    assert_reads(public_data / name, pd.read_csv(public_data / name, index_col=0, **settings))


def test_a_row_without_a_name_is_kept_unless_it_could_be_the_sums(tmp_path):
    found = converted(save(tmp_path / "t.tsv", "#OTU ID\ta\tb\n\t1\t2\ng2\t3\t4\n"))
    assert_same(found, pd.DataFrame([[1, 2], [3, 4]], ["(unnamed)", "g2"], ["a", "b"]))
    assert_refused(save(tmp_path / "t.tsv", "#OTU ID\ta\tb\ng1\t1\t2\n\t1\t2\n"), "sums")
