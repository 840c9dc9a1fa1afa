"""Whether calls can be trusted, on pneumococci of lineages that the model never saw; and their cost."""

import logging
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import genoscale as gs
from benchmarks import inputs
from benchmarks.assemblies import GENOSCALE
from benchmarks.convert import run
from benchmarks.tasks import DATA, TASKS, pneumococci
from genoscale.formats import fasta
from genoscale.formats.source import Source
from genoscale.sequence.dna import NOT_A_BASE, letters_of, reverse_complement
from genoscale.simulate.genomes import write_fasta
from genoscale.simulate.reads import write_reads

DRUGS = ("pen", "ery", "sxt", "cro")


def contigs(sample: str) -> list[np.ndarray]:
    with Source(pneumococci() / f"{sample}.fa") as source:
        codes = fasta.whole([source])
    return [one[1:] for one in np.split(codes, np.flatnonzero(codes == NOT_A_BASE)) if len(one) > 1]


def held_out_lineages(drug: str) -> list[tuple[gs.Model, pd.DataFrame]]:
    """For each of five folds, a model of the other lineages and its calls from the fold's assemblies."""
    ds = TASKS[f"pneumococcus, {drug}"].dataset()
    folds, found = gs.fit(ds, "y", groups="lineage").predictions.set_index("sample"), []
    for _, own in folds.groupby("fold"):
        model = gs.fit(ds.drop_sel(sample=own.index), "y", groups="lineage").model
        calls = model.predict([pneumococci() / f"{sample}.fa" for sample in own.index])
        found.append((model, calls.assign(observed=own["observed"].to_numpy())))
    return found


def with_a_new_snp(model: gs.Model, sample: str, folder: Path, rng: np.random.Generator) -> list[Path]:
    """Copies of a genome, each with one base changed in or beside a feature that it carries."""
    genome, paths = np.concatenate([np.append(one, np.uint8(NOT_A_BASE)) for one in contigs(sample)]), []
    text = letters_of(genome)
    for i, name in enumerate(model.features):
        if (start := max(text.find(name), text.find(reverse_complement(name)))) >= 0:
            changed = genome.copy()
            changed[start + rng.integers(len(name))] ^= rng.integers(1, 4)
            write_fasta(path := folder / f"{sample}-{i}.fa", [changed])
            paths.append(path)
    return paths


def trust(work: Path, each: int) -> None:
    print(
        "| Drug | Accuracy | Of ok | Uncertain | No call | New SNP: changed, wrong ok | Halves called |\n"
        + "|---" * 7
        + "|"
    )
    rng, models = np.random.default_rng(0), {}
    for drug in DRUGS:
        folds, mutants, halves = held_out_lineages(drug), [], []
        for model, calls in folds:
            for row in calls.query("status == 'ok'").sample(each, random_state=0).itertuples():
                models.setdefault(row.sample, model)
                if paths := with_a_new_snp(model, row.sample, work, rng):
                    mutants.append(model.predict(paths).assign(before=row.prediction))
                own = contigs(row.sample)
                own = [own[i] for i in rng.permutation(len(own))]
                write_fasta(half := work / "half.fa", np.array_split(np.concatenate(own), 2)[:1])
                halves.append(model.predict(half).status[0] != "no_call")
                for path in paths:
                    path.unlink()
        calls, snps = pd.concat(own for _, own in folds), pd.concat(mutants)
        right, changed = calls.prediction == calls.observed, snps.prediction != snps.before
        print(
            f"| {drug} | {right.mean():.3f} | {right[calls.status == 'ok'].mean():.3f} | "
            f"{(calls.status == 'uncertain').mean():.1%} | {(calls.status == 'no_call').mean():.1%} | "
            f"{changed.sum()}, {(changed & (snps.status == 'ok')).sum()} of {len(snps)} | "
            f"{sum(halves)} of {len(halves)} |",
            flush=True,
        )
    reads(dict(list(models.items())[:: len(DRUGS)]), work)


def reads(models: dict[str, gs.Model], work: Path) -> None:
    def agrees(sample: str, depth: int) -> tuple[bool, bool]:
        path = write_reads(work / f"{sample}.fq", contigs(sample), depth)
        calls = [models[sample].predict(one).iloc[0] for one in (path, pneumococci() / f"{sample}.fa")]
        path.unlink()
        return calls[0].prediction == calls[1].prediction, calls[0].status == "no_call"

    print("\n| Depth of reads | Agree with the assembly | No call |\n|---|---|---|")
    for depth, step in ((2, 1), (15, 1), (30, 2), (100, 5)):
        samples = list(models)[::step]
        same, refused = np.sum(
            list(ThreadPoolExecutor(2).map(agrees, samples, [depth] * len(samples))), axis=0
        )
        print(f"| {depth}x | {same} of {len(samples)} | {refused} |", flush=True)


def cost(work: Path) -> None:
    gs.fit(TASKS["pneumococcus, sxt"].dataset(), "y", groups="lineage").model.save(
        model := work / "model.json"
    )
    files = sorted(pneumococci().iterdir())
    gzipped = inputs.cached("reads-150x.fq.gz", lambda path: write_reads(path, contigs(files[0].stem), 150))
    print("\n| Work | Seconds | CPU seconds | MiB |\n|---|---|---|---|")
    for name, given in {
        "62 assemblies": files[::10],
        "616 assemblies": files,
        "150x gzipped reads": [gzipped],
    }.items():
        command = *GENOSCALE, "predict", model, *given, "-o", work / "calls", "--overwrite"
        print(f"| {name} | {min(run(*command) for _ in range(3))} |")
    print(f"| `gzip -dc` of those reads | {run('gzip', '-dc', gzipped)} |")


def main(quick: bool = False) -> None:
    if not DATA.is_dir():
        print("Calls are skipped: they need GENOSCALE_PUBLIC_DATA.")
        return
    logging.disable(logging.WARNING)
    inputs.FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as name:
        trust(Path(name), 1 if quick else 20)
        cost(Path(name))
