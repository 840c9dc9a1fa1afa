"""The whole pipeline on simulated assemblies whose causes are known."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from xopen import xopen

from genoscale import __version__
from genoscale.api.convert import convert
from genoscale.api.fit import fit
from genoscale.api.result import Result
from genoscale.cohort import Cohort
from genoscale.compute import compute
from genoscale.genes.loci import labels
from genoscale.output.claim import Product, claim, folder_product
from genoscale.output.files import write_json
from genoscale.report.text import shorten
from genoscale.sequence.dna import reverse_complement
from genoscale.simulate import Genomes, write_fsm_lite

log = logging.getLogger("genoscale")
_FILES = r"demo\.json|kmers\.txt\.gz|metadata\.csv|reference\.gff|genes\.fa|assemblies/sample_\d{5}\.fa\.gz"
_DEMO = folder_product("demo.json", lambda folder: _FILES)
_TEXT = Product("the demo's k-mers", lambda path: True)


def run_demo(folder: Path, overwrite: bool = False, seed: int = 0) -> tuple[Result, pd.DataFrame]:
    """Returns the result, and a table of the planted causes beside the selected features."""
    genomes = Genomes(n_samples=600, length=40_000, seed=seed)
    assemblies, metadata, store = folder / "assemblies", folder / "metadata.csv", folder / "kmers.zarr"
    with claim(folder, _DEMO, overwrite) as output:
        log.info(f"Simulating {genomes.n_samples} genomes of {genomes.length:,} bases into {assemblies}")
        with output.drafting() as draft:
            write_json({"genoscale": __version__, "planted": genomes.alleles}, draft / _DEMO.marker)
            (draft / assemblies.name).mkdir()
            written = [genomes.write(sample, draft / assemblies.name) for sample in range(genomes.n_samples)]
            genomes.write_reference(draft / "reference.gff")
            (draft / "genes.fa").write_text(f">acquired\n{genomes.alleles['acquired'][0]}\n")
            _metadata(genomes).to_csv(draft / metadata.name, index=False)
        log.info(f"Converting them to {store}")
        convert([assemblies / path.name for path in written], store, overwrite=overwrite)
        _export(store, folder / "kmers.txt.gz")
        log.info("Fitting resistance, with whole lineages held out in turn and the last two years as a test")
        result = fit(
            store,
            "resistance",
            metadata=metadata,
            groups="lineage",
            test="year >= 2018",
            reference=[folder / "reference.gff", folder / "genes.fa"],
        )
        result.save(folder / "run", overwrite=overwrite)
    return result, _compare(genomes.alleles, result)


def _metadata(genomes: Genomes) -> pd.DataFrame:
    columns = {
        "sample": genomes.samples,
        "resistance": np.where(genomes.resistance(), "R", "S"),
        "lineage": [f"L{lineage}" for lineage in genomes.lineages(30)],
        "year": np.random.default_rng(genomes.seed).integers(2010, 2020, genomes.n_samples),
    }
    return pd.DataFrame(columns)


def _export(store: Path, path: Path) -> None:
    """The same counts as fsm-lite's text, for trying the route that starts from a matrix."""
    matrix = Cohort.of(store).matrix
    (counts,) = compute([matrix.gather(positions := np.arange(matrix.n_features), matrix.columns)])
    with (
        claim(path, _TEXT, overwrite=True) as output,
        output.drafting() as draft,
        xopen(draft, "wb", compresslevel=1, threads=0, format="gz") as file,
    ):
        write_fsm_lite(file, matrix.samples, [(matrix.names(positions).tolist(), counts)])


def cause_of(feature: str, alleles: dict[str, list[str]]) -> str | None:
    """The cause, if any, in one of whose alleles a feature lies."""
    strands = feature, reverse_complement(feature)
    return next((name for name, own in alleles.items() if any(a in b for a in strands for b in own)), None)


def _compare(alleles: dict[str, list[str]], result: Result) -> pd.DataFrame:
    table = result.features[["coefficient", "stability"]].copy()
    table.insert(0, "planted", [cause_of(name, alleles) or "-" for name in result.features["feature"]])
    table.insert(
        1,
        "found",
        [
            label or shorten(name, 31)
            for label, name in zip(labels(result.features), result.features["feature"], strict=True)
        ],
    )
    missed = [{"planted": name, "found": "-"} for name in alleles if name not in set(table["planted"])]
    return pd.DataFrame([*table.to_dict("records"), *missed])
