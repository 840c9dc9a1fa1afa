"""Calls from genomes of lineages that the model never saw, and from what is no such genome."""

import gzip
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import genoscale as gs
from genoscale.sequence.dna import letters_of
from genoscale.simulate.genomes import Genomes, write_fasta
from genoscale.simulate.reads import write_reads
from tests.formats.helpers import other_strand, save

pytestmark = pytest.mark.xdist_group("calls")
GENOMES = Genomes(260, 30_000, seed=1)
LINEAGES = GENOMES.lineages(30)
NEW = np.flatnonzero(LINEAGES % 4 == 0)
TRUTH = np.where(GENOMES.causes.any(axis=0), "R", "S")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("calls")).joinpath("new").mkdir()
    (folder / "old").mkdir()
    for sample in range(GENOMES.n_samples):
        GENOMES.write(sample, folder / ("new" if sample in NEW else "old"))
    for name in ("old", "new"):
        gs.convert(folder / name, folder / f"{name}.zarr")
    labels = {
        "sample": GENOMES.samples,
        "y": TRUTH,
        "lineage": LINEAGES,
        "noisy": np.where(GENOMES.resistance(0.1), "R", "S"),
    }
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return gs.fit(folder / "old.zarr", "y", metadata=folder / "labels.csv", groups="lineage", sparsity=3)


@pytest.fixture(scope="module")
def model(result, folder):
    result.model.save(folder / "model.json")
    return gs.load_model(folder / "model.json")


def calls_of(model, folder, genomes):
    for name, contigs in genomes.items():
        write_fasta(folder / f"{name}.fa", contigs)
    return model.predict([folder / f"{name}.fa" for name in genomes]).set_index("sample")


def with_only(cause):
    """A sample that has this cause and no other; with None, one that has none."""
    wanted = np.arange(3) == cause
    return next(i for i in (*NEW, *range(GENOMES.n_samples)) if (GENOMES.causes[:, i] == wanted).all())


def mutated(codes, at, by=1):
    (codes := codes.copy())[at] ^= by
    return codes


def dump(path, sequences):
    kmers = Counter(one[i : i + 31] for one in sequences for i in range(len(one) - 30))
    counts = Counter()
    for kmer, count in kmers.items():
        if "N" not in kmer:
            counts[min(kmer, kmer.translate(str.maketrans("ACGT", "TGCA"))[::-1])] += count
    return save(path, "".join(f"{kmer}\t{count}\n" for kmer, count in counts.items()))


def test_new_lineages_get_the_right_call_from_assemblies_stores_and_dumps(model, folder, tmp_path):
    calls = model.predict(folder / "new")
    assert calls.prediction.tolist() == TRUTH[NEW].tolist()
    assert (calls.status == "ok").all()
    assert (calls.reason == "").all()
    pd.testing.assert_frame_equal(model.predict(folder / "new.zarr"), calls)
    pd.testing.assert_frame_equal(model.predict(gs.open(folder / "new.zarr")), calls)
    dumps = [
        dump(tmp_path / f"{GENOMES.samples[i]}.txt", map(letters_of, GENOMES.contigs(i))) for i in NEW[:3]
    ]
    pd.testing.assert_frame_equal(model.predict(dumps), calls[:3])
    gs.convert(dumps, tmp_path / "dumps.zarr")
    pd.testing.assert_frame_equal(model.predict(tmp_path / "dumps.zarr"), calls[:3])


def test_no_snp_in_a_carried_gene_changes_the_call(model, tmp_path):
    *others, gene = GENOMES.molecules(with_only(2))
    calls = calls_of(model, tmp_path, {at: [*others, mutated(gene, at)] for at in range(0, len(gene), 23)})
    assert set(calls.prediction + calls.status) == {"Rok"}


@pytest.mark.parametrize(("cause", "site"), [(0, 0), (1, 1), (None, 0), (None, 1)])
def test_a_snp_beside_a_causal_one_gives_the_right_call(model, tmp_path, cause, site):
    chromosome, *plasmids = GENOMES.molecules(sample := with_only(cause))
    steps = [step for step in range(-32, 33) if step]
    calls = calls_of(
        model, tmp_path, {i: [mutated(chromosome, GENOMES.sites[site] + i), *plasmids] for i in steps}
    )
    assert (calls.prediction == TRUTH[sample]).all()
    assert (calls.status.iloc[[0, -1]] == "ok").all()


@pytest.mark.parametrize(("cause", "site"), [(0, 0), (1, 1), (None, 0), (None, 1)])
def test_a_site_that_is_broken_lost_or_mixed_is_never_a_wrong_ok(model, tmp_path, cause, site):
    (chromosome, *plasmids), at = GENOMES.molecules(sample := with_only(cause)), GENOMES.sites[site]
    genomes = {
        "broken": [*np.split(chromosome, [at]), *plasmids],
        "lost": [chromosome[: at - 200], chromosome[at + 200 :], *plasmids],
        "indel": [np.delete(chromosome, [at + 1, at + 2]), *plasmids],
    }
    calls = calls_of(model, tmp_path, genomes)
    assert (calls.status == ("uncertain" if cause is None else calls.status)).all()
    assert ((calls.prediction == TRUTH[sample]) | (calls.status == "uncertain")).all()
    other = GENOMES.molecules(with_only(site if cause is None else None))[0][at - 50 : at + 50]
    (reason,) = calls_of(model, tmp_path, {"both": [chromosome, other, *plasmids]}).reason
    assert "two alleles" in reason


def test_partial_evidence_is_uncertain_only_where_it_could_change_the_call(model, tmp_path):
    genomes = {cause: [*GENOMES.molecules(with_only(cause)), GENOMES.acquired[:300]] for cause in (None, 0)}
    calls = calls_of(model, tmp_path, genomes)
    assert (calls.prediction + " " + calls.status).tolist() == ["S uncertain", "R ok"]
    assert "only partly there" in calls.reason.iloc[0]
    gene = model.evidence(tmp_path / "None.fa").query("sought > 100").iloc[0]
    assert (gene["count"], gene.found, gene.sought, gene.doubt) == (0, 270, 810, "is only partly there")


def test_absence_is_in_doubt_where_a_contig_is_lost(model, tmp_path):
    chromosome, *plasmids = GENOMES.molecules(with_only(None))
    (row,) = calls_of(model, tmp_path, {"lost": [chromosome[2500:], *plasmids]}).itertuples()
    assert (row.prediction, row.status) == ("S", "uncertain")
    assert "part of the core" in row.reason


def test_what_is_no_whole_genome_of_the_species_gets_no_call_and_the_batch_goes_on(model, tmp_path, run):
    (tmp_path / "in").mkdir()
    own, stranger = GENOMES.molecules(NEW[0]), Genomes(4, 30_000, seed=9).molecules(0)
    reasons = {
        "stranger": ("Another species", stranger),
        "unknown": ("Another species", [np.full(30_000, 4, np.uint8)]),
        "tiny": ("Another species", [np.arange(4, dtype=np.uint8)]),
        "half": ("Incomplete", [own[0][:15_000]]),
        "two strains": ("mixed", own + GENOMES.molecules(NEW[-1])),
        "two species": ("mixed", own + stranger),
        "whole": ("", own),
    }
    for name, (_, contigs) in reasons.items():
        write_fasta(tmp_path / "in" / f"{name}.fa", contigs)
    whole = gzip.compress((tmp_path / "in/whole.fa").read_bytes())
    bad = {
        "empty.fa": "",
        "protein.fa": ">p\nMKLVQE\n",
        "cut.fa.gz": whole[:-999],
        "page.fa": "<html>\n",
        "short.fq": "@r\nACGT\n+\nII\n",
    }
    for name, content in bad.items():
        save(tmp_path / "in" / name, content)
    model.save("model.json")
    others = save(tmp_path / "notes.txt", "to do\n"), save(tmp_path / "k5.txt", "ACGTA 1\nCCCCC 2\n")
    assert "no_call: 13" in run(
        "predict", "model.json", "in", *others, "-o", "calls.tsv", "--evidence", "seen.tsv"
    )
    calls = pd.read_table("calls.tsv", index_col=0).fillna({"reason": ""})
    assert list(calls)[-2:] == ["status", "reason"]
    assert calls.status.pop("whole") == "ok"
    assert calls.drop("whole").iloc[:, :3].isna().all(axis=None)
    assert all(phrase in calls.reason[name] for name, (phrase, _) in reasons.items())
    assert all(name in calls.reason[name.split(".")[0]] for name in (*bad, "notes.txt"))
    assert "same k" in calls.reason["k5"]
    assert len(pd.read_table("seen.tsv")) == 3 * len(calls)


@pytest.mark.parametrize("depth", [2, 15, 100])
def test_reads_get_the_assemblys_call_if_they_are_deep_enough(model, tmp_path, depth):
    samples = [with_only(cause) for cause in (None, 0, 1, 2)]
    paths = [write_reads(tmp_path / f"{i}.fq.gz", GENOMES.molecules(i), depth, seed=i) for i in samples]
    calls = model.predict(paths)
    if depth < 100:
        reads = gzip.decompress(paths[-1].read_bytes()).decode().splitlines()[1::4]
        calls = pd.concat([calls, model.predict(dump(tmp_path / "dump.txt", reads))])
    if depth == 2:
        assert set(calls.status) == {"no_call"}
        assert calls.reason.str.contains("few reads").all()
    else:
        assembled = calls_of(model, tmp_path, {i: GENOMES.molecules(i) for i in samples})
        np.testing.assert_allclose(calls.p_R[:4], assembled.p_R)
        assert calls.prediction.tolist()[3:] == ["R"] * (len(calls) - 3)


@pytest.mark.parametrize(
    ("names", "samples"),
    [
        (["x_R1", "x_R2"], ["x"]),
        (["x_1", "x_2"], ["x"]),
        ([f"x_S7_L00{lane}_R{mate}_001" for lane in (1, 2) for mate in (1, 2)], ["x"]),
        (["x_1", "x_2", "x_3"], ["x_1", "x_2", "x_3"]),
    ],
)
def test_mates_and_lanes_are_one_sample(model, tmp_path, names, samples):
    for seed, name in enumerate(names):
        write_reads(tmp_path / f"{name}.fastq.gz", GENOMES.molecules(NEW[0]), 16 / len(names), seed=seed)
    calls = model.predict(tmp_path)
    assert calls["sample"].tolist() == samples
    assert set(calls.status) == {"ok" if len(samples) == 1 else "no_call"}


def test_numbered_files_whose_reads_are_not_mates_are_two_samples(model, tmp_path):
    for number in (1, 2):
        save(tmp_path / f"x_{number}.fq", f"@run{number}.1\nACGT\n+\nIIII\n")
    assert model.predict(tmp_path)["sample"].tolist() == ["x_1", "x_2"]


def test_an_assembly_in_a_pipe(model, folder, tmp_path):
    command = [
        sys.executable,
        "-m",
        "genoscale",
        "predict",
        folder / "model.json",
        "-",
        "-o",
        tmp_path / "calls",
    ]
    subprocess.run(
        command, input=min((folder / "new").iterdir()).read_bytes(), check=True, capture_output=True
    )
    assert pd.read_table(tmp_path / "calls").loc[0, ["prediction", "status"]].tolist() == [
        TRUTH[NEW[0]],
        "ok",
    ]


def test_cross_validation_gives_a_changed_gene_the_value_that_predict_does(folder, tmp_path):
    *others, gene = GENOMES.molecules(sample := with_only(2))
    write_fasta(tmp_path / "changed.fa", [*others, mutated(gene, 3)])
    gs.convert([folder / "old.zarr", tmp_path / "changed.fa"], tmp_path / "all.zarr")
    labels = pd.read_csv(folder / "labels.csv").assign(fold=lambda table: table.lineage % 3)
    labels.loc[len(labels)] = ["changed", "R", LINEAGES[sample], "R", 0]
    options = {"metadata": labels, "sparsity": 3, "ridge": 0.05}
    nested = gs.fit(tmp_path / "all.zarr", "y", folds="fold", **options).predictions.query("fold == 1")
    outer = gs.fit(tmp_path / "all.zarr", "y", test="fold == 0", **options)
    calls = outer.model.predict([tmp_path / "changed.fa", folder / "old"]).set_index("sample")
    np.testing.assert_allclose(nested.p_R, calls.p_R[nested["sample"]], atol=2e-3)
    np.testing.assert_allclose(outer.predictions.query("set == 'test'").p_R, calls.p_R[nested["sample"]])
    assert calls.prediction["changed"] == "R"


def test_evaluate_scores_every_call_and_counts_the_rest(model, folder, tmp_path, run):
    labels = pd.read_csv(folder / "labels.csv")[["sample", "noisy"]]
    labels.loc[len(labels)], labels.loc[len(labels) + 1] = ["junk", "r"], ["partial", "R"]
    labels.loc[NEW[0], "noisy"] = "I"
    labels.to_csv("labels.csv", index=False)
    write_fasta(Path("partial.fa"), [*GENOMES.molecules(with_only(None)), GENOMES.acquired[:300]])
    inputs = folder / "new", save(tmp_path / "junk.fa", ">c\nACGT\n"), "partial.fa"
    output = run(
        "evaluate",
        folder / "model.json",
        *inputs,
        "--metadata",
        "labels.csv",
        "--target",
        "noisy",
        "-o",
        "out",
    )
    scores, calls = json.loads(Path("out/metrics.json").read_text())["test"], pd.read_table("out/calls.tsv")
    assert scores["status"] == {"ok": len(NEW) - 1, "uncertain": 1, "no_call": 1}
    assert (scores["n"], scores["only_ok"]["n"], len(calls)) == (len(NEW), len(NEW) - 1, len(NEW) + 2)
    calls = calls.dropna(subset=["observed", "prediction"])
    assert scores["auc"] == pytest.approx(roc_auc_score(calls.observed == "R", calls.p_R))
    for label, rate, error in (("R", "sensitivity", "very_major_error"), ("S", "specificity", "major_error")):
        assert scores[rate] == pytest.approx(recall_score(calls.observed, calls.prediction, pos_label=label))
        assert scores[error] == pytest.approx(1 - scores[rate])
        assert scores["intervals"][error][0] < scores[error] < scores["intervals"][error][1]
    assert re.search("1 uncertain and 1 have no call.*very major errors", output, re.DOTALL)
    assert all(
        text in Path("out/report.html").read_text() for text in ("only partly there", "junk", "Very major")
    )
    same = model.evaluate(inputs, labels, target="noisy")
    assert same.metrics["test"]["auc"] == scores["auc"]
    same.save("out", overwrite=True)


def test_a_model_from_a_unitig_table_also_refuses_strangers(folder, tmp_path):
    ds = gs.open(folder / "old.zarr", folder / "labels.csv")
    table = pd.DataFrame(ds.counts.values.T > 0, ds.sample.values, map(other_strand, ds.feature_name.values))
    gs.convert(table, tmp_path / "unitigs.zarr")
    model = gs.fit(tmp_path / "unitigs.zarr", "y", metadata=folder / "labels.csv", sparsity=3).model
    assert model.predict(folder / "new").prediction.tolist() == TRUTH[NEW].tolist()
    calls = calls_of(model, tmp_path, {"other": Genomes(4, 30_000, seed=9).molecules(0)})
    assert calls.status.tolist() == ["no_call"]
