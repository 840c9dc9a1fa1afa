"""Features get the gene, place and change that they were simulated with."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

import genoscale as gs
from genoscale.cohort import Cohort
from genoscale.genes.annotation import named_gene
from genoscale.genes.changes import name_change
from genoscale.genes.loci import name_features
from genoscale.genes.reference import read_references
from genoscale.sequence.dna import letters_of
from genoscale.simulate.genomes import Genomes, write_fasta
from tests.data import dataset
from tests.formats.helpers import other_strand, random_dna, save

pytestmark = pytest.mark.xdist_group("genes")
GENOMES = Genomes(200, 30_000, seed=2)
ANCESTOR, GENE = letters_of(GENOMES.ancestor.codes), GENOMES.alleles["acquired"][0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("genes")).joinpath("in").mkdir()
    gs.convert([GENOMES.write(i, folder / "in") for i in range(200)], folder / "store")
    pd.DataFrame({"sample": GENOMES.samples, "y": GENOMES.resistance(0)}).to_csv(folder / "labels.csv")
    GENOMES.write_reference(folder / "both.gff")
    save(folder / "genes.fa", f">db~~~acq-1~~~X1 a new enzyme\n{GENE}\n>db~~~other~~~X2\n{GENE[::-1]}\n")
    return folder


def test_fit_screen_sweep_and_associate_name_the_causes(folder, tmp_path, run):
    options = folder / "store", "--metadata", folder / "labels.csv", "--target", "y"
    options += "--reference", folder / "both.gff", "--reference", folder / "genes.fa"
    changes = dict(zip(GENOMES.alleles, GENOMES.sites, strict=False))
    for command, more, table in (
        ("fit", ["--sparsity", 3], "features.tsv"),
        ("sweep", ["--sparsity", 3], "y/features.tsv"),
        ("associate", [], "associations.tsv"),
        ("screen", [], ""),
    ):
        output = run(command, *options, *more, "-o", command)
        found = pd.read_table(Path(command, table)).head(30).fillna({"change": ""})
        found = found.set_index(found.change.str.removesuffix(" absent"))
        for change, site in changes.items():
            assert set(found.loc[[change]].position) == {site + 1}
            assert set(found.loc[[change]].gene) == {change.split()[0]}
        assert ["acq-1", "a new enzyme"] in found[["gene", "product"]].values.tolist()
        if command in ("fit", "associate"):
            assert all("S83L" in text for text in (output, Path(command, "report.html").read_text()))
    result = gs.load_run("fit")
    assert (
        result.features.change.str.endswith("absent").tolist() == (result.features.coefficient < 0).tolist()
    )
    assert "acq-1" in result.model.rule.labels
    pd.testing.assert_frame_equal(
        result.loci,
        gs.fit(
            folder / "store", "y", metadata=folder / "labels.csv", sparsity=3, reference=options[-3::2]
        ).loci,
        check_dtype=False,
    )
    assert {"acq-1", *(name.split()[0] for name in changes)} <= set(pd.read_table("associate/genes.tsv").gene)


def test_hits_that_the_reference_lacks_are_shown_in_their_rank(folder, tmp_path):
    labels = pd.DataFrame({"sample": GENOMES.samples, "y": GENOMES.causes[-1]})
    options = {"metadata": labels, "reference": folder / "both.gff"}
    (found := gs.associate(folder / "store", "y", **options)).save(tmp_path / "tests")
    assert found.associations.placement[0] == "not in the reference"
    for text in (repr(found), (tmp_path / "tests/report.html").read_text()):
        assert "the strongest among them" in text
        assert "(not in the reference)" in text
    assert "The reference lacks 1 of the features" in repr(
        gs.fit(folder / "store", "y", sparsity=1, **options)
    )


def test_divergent_alleles_and_indels_are_placed_and_the_rest_is_not_guessed(tmp_path):
    rng, reference = (
        np.random.default_rng(0),
        np.random.default_rng(1).integers(4, size=60_000, dtype=np.uint8),
    )
    reference[50_000:52_000] = reference[40_000:42_000]
    truths, contigs = [], {}
    for sample in range(6):
        codes, places = reference.copy(), np.arange(len(reference))
        for start in rng.integers(38_000, size=12):  # imported stretches that differ at one base in five
            at = start + np.flatnonzero(rng.random(500) < 0.2)
            codes[at] ^= rng.integers(1, 4, len(at), np.uint8)
        for at in sorted(rng.integers(38_000, size=25))[::-1]:
            n = int(rng.integers(1, 40))
            cut = slice(at, at + n)
            codes, places = (
                (np.delete(codes, cut), np.delete(places, cut))
                if n % 2
                else (np.insert(codes, at, rng.integers(4, size=n)), np.insert(places, at, [at] * n))
            )
        at = int(np.searchsorted(places, 45_000))
        codes, places = np.insert(codes, at, rng.integers(4, size=3000)), np.insert(places, at, [-1] * 3000)
        contigs[sample] = letters_of(codes)
        truths.append(places)
        write_fasta(tmp_path / f"{sample}.fa", [3 - codes[::-1] if sample % 2 else codes])
    write_fasta(tmp_path / "reference.txt", [reference])
    gs.convert(sorted(tmp_path.glob("*.fa")), tmp_path / "store")
    matrix = Cohort.of(tmp_path / "store").matrix
    names = matrix.names(np.arange(matrix.n_features)).tolist()
    table = name_features(matrix, read_references([tmp_path / "reference.txt"]), [], names).others

    def truth(name):
        for sample, text in contigs.items():
            if (at := max(text.find(name), text.find(other_strand(name)))) >= 0:
                return truths[sample][at + len(name) // 2]

    table["truth"] = list(map(truth, names))
    own = table[table.truth.between(0, 39_000)]
    assert len(own) > 500
    assert (own.placement == "placed").mean() > 0.99
    assert ((own.position - own.truth).abs().dropna() <= 100).mean() > 0.995
    assert set(table[(table.truth < 0) & (pd.Series(names).str.len() > 100)].placement) == {
        "not in the reference"
    }
    assert set(table.query("40_200 < truth < 41_800").placement) == {"several places"}
    assert table.position[table.placement != "placed"].isna().all()


def test_kmers_from_a_table_are_joined_into_loci(folder):
    change, site = next(iter(GENOMES.alleles)), GENOMES.sites[0]
    sequences = GENOMES.alleles[change][0], GENE[100:200], random_dna(np.random.default_rng(0), 40)
    kmers = [one[i : i + 31] for one in sequences for i in range(len(one) - 30)]
    kmers = [min(kmer, other_strand(kmer)) for kmer in (kmers[15], *kmers[:15], *kmers[16:])]
    y = np.arange(30) % 2
    ds = dataset(np.tile(y, (len(kmers), 1)).astype(np.uint8), kmers, y=y)
    result = gs.fit(ds, "y", reference=[folder / "both.gff", folder / "genes.fa"])
    assert result.features.loc[0, ["change", "position"]].tolist() == [change, site + 1]
    assert [min(one, other_strand(one)) for one in result.loci.sequence] == [
        min(one, other_strand(one)) for one in sequences
    ]
    assert result.loci[["locus", "gene", "n_features"]].values.tolist() == [
        [1, change.split()[0], 31],
        [2, "acq-1", 70],
        [3, "", 10],
    ]


def genbank(path):
    features = [
        SeqFeature(
            SimpleLocation(one.start, one.start + 840, 1 if one.forward else -1),
            "CDS",
            qualifiers={"gene": [one.name]},
        )
        for one in GENOMES.ancestor.genes
    ]
    record = SeqRecord(Seq(ANCESTOR), "chromosome", features=features, annotations={"molecule_type": "DNA"})
    SeqIO.write(record, path, "genbank")
    return path


def test_every_form_of_a_reference_gives_the_same_genes(folder, tmp_path, caplog):
    gff = GENOMES.ancestor.gff("chromosome")
    rows = [line.split("\t") for line in gff.splitlines()[1:]]
    nested = "".join(
        "\t".join([*row[:2], kind, *row[3:8], attributes]) + "\n"
        for row, name in zip(rows, (one.name for one in GENOMES.ancestor.genes), strict=True)
        for kind, attributes in (
            ("gene", f"ID=g{name};Name={name}"),
            ("mRNA", f"ID=t{name};Parent=g{name};Name=x-1"),
            ("CDS", f"Parent=t{name}"),
        )
    )
    fasta = save(tmp_path / "a.fa", f">NC_1 renamed\n{ANCESTOR.lower()}\n")
    forms = [
        [genbank(tmp_path / "a.gbk")],
        [save(tmp_path / "nested.gff", nested), fasta],
        [
            fasta,
            save(
                tmp_path / "old.gff",
                gff.replace("gene=", 'note="a;gene=b";primary_name="')
                .replace(";product", '";product')
                .replace("\n", "\r\n"),
            ),
        ],
    ]
    (expected,), places = read_references([folder / "both.gff"]), np.arange(0, 30_000, 7)
    for paths in forms:
        with caplog.at_level(logging.INFO, "genoscale"):
            (found,) = read_references(paths)
        np.testing.assert_array_equal(found.codes, expected.codes)
        assert [
            [one.genes[i].name if i >= 0 else "" for i in one.genes_at(places).ravel()] for one in (found,)
        ] == [[expected.genes[i].name if i >= 0 else "" for i in expected.genes_at(places).ravel()]]
    assert "'chromosome' in" in caplog.text


@pytest.mark.parametrize(
    ("sequence", "phrase"),
    [
        (ANCESTOR[:20_000], "lies beyond"),
        (f"A{ANCESTOR}", "stop codons"),
        (None, "Add the FASTA"),
        (f"{ANCESTOR}\n>b\nACGT", "same names"),
    ],
    ids=["short", "shifted", "absent", "several"],
)
def test_annotation_that_does_not_fit_is_refused(tmp_path, sequence, phrase):
    paths = [save(tmp_path / "a.gff", GENOMES.ancestor.gff("chromosome"))]
    with pytest.raises(gs.GenoscaleError, match=phrase):
        read_references(paths + [save(tmp_path / "a.fa", f">a\n{sequence}\n")] * bool(sequence))


def test_changes_equal_biopythons_translation_on_both_strands(folder):
    (reference,), rng = read_references([folder / "both.gff"]), np.random.default_rng(0)
    for gene in GENOMES.ancestor.genes * 5:
        at = gene.place(offset := int(rng.integers(-15, 840)))
        changed = ANCESTOR[:at] + rng.choice(list("ACGT".replace(ANCESTOR[at], ""))) + ANCESTOR[at + 1 :]
        old, new = (one[gene.start - 15 : gene.start + 855] for one in (ANCESTOR, changed))
        old, new = (old, new) if gene.forward else map(other_strand, (old, new))
        before, after = (Seq(one[15:]).translate()[max(offset, 0) // 3] for one in (old, new))
        bases = f"c.{offset + (offset >= 0)}{old[offset + 15]}>{new[offset + 15]}"
        expected = bases if before == after else f"{before}{offset // 3 + 1}{after}"
        assert name_change(reference, at, changed[at - 2 : at + 3])[1] == f"{gene.name} {expected}"


@pytest.mark.parametrize(
    "header",
    [
        "blaKPC-2_1_AY034847",
        "gb|AY034847.1|+|5-887|ARO:3002312|blaKPC-2 [Klebsiella pneumoniae]",
        "ncbi~~~blaKPC-2~~~NG_049253.1~~~CARBAPENEM class A",
        "WP_004199234.1|NG_049253.1|1|1|blaKPC-2|blaKPC|class_A_KPC-2 NG_049253.1:101-982",
        "lcl|NC_1_cds_1 [gene=blaKPC-2] [locus_tag=X1] [protein=KPC]",
        "12__KPC__blaKPC-2__34 no;yes",
        "blaKPC-2 carbapenemase",
    ],
)
def test_databases_name_their_genes(header):
    assert named_gene(header, "ATGTAA").name == "blaKPC-2"
