"""The public prediction tasks. Set GENOSCALE_PUBLIC_DATA to the folder that holds them."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

import genoscale as gs
from benchmarks.inputs import cached
from genoscale.store.layout import FORMAT_VERSION

DATA = Path(os.environ.get("GENOSCALE_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))


PNEUMOCOCCI = "pneumococcus/assemblies.tar.zst"


def pneumococci() -> Path:
    """The folder of assemblies."""

    def unpack(folder: Path) -> None:
        folder.mkdir()
        subprocess.run(
            ["tar", "--zstd", "-xf", DATA / PNEUMOCOCCI, "--strip-components=1"], cwd=folder, check=True
        )

    return cached("pneumococci", unpack)


@dataclass(frozen=True)
class Task:
    matrix: str
    metadata: str
    column: str = "Var"
    numeric: bool = False

    def store(self) -> Path:
        name = f"{self.matrix.replace('/', '-')}-format-{FORMAT_VERSION}.zarr"
        source = pneumococci() if self.matrix == PNEUMOCOCCI else DATA / self.matrix
        return cached(name, lambda path: gs.convert(source, path))

    def dataset(self) -> xr.Dataset:
        """The labelled samples, with the trait as `y`."""
        ds = gs.open(self.store(), DATA / self.metadata)
        return ds.assign_coords(y=ds[self.column]).isel(sample=ds[self.column].notnull().values)


def _study(folder: str, labels: str, numeric: bool = False) -> Task:
    return Task(f"tasks/{folder}/matrix.tsv.gz", f"tasks/{folder}/{labels}.tsv", numeric=numeric)


def _ravel(labels: str, numeric: bool = False) -> Task:
    return Task(
        "microbiome/ravel_refseq_otutable.txt.gz", f"microbiome/ravel_task-{labels}.txt", numeric=numeric
    )


def _gonorrhoea(drug: str, column: str) -> Task:
    return Task(
        f"gonorrhoea/{drug}_sr_gwas_filtered_unitigs.Rtab.gz",
        "gonorrhoea/metadata.csv",
        column,
        "mic" in column,
    )


TASKS = {
    **{name: _study(name, "class") for name in ("arcene", "colon", "prostate-ge", "tox-171")},
    "Crohn's, ileum": _study("gevers", "ileum"),
    "Crohn's, rectum": _study("gevers", "rectum"),
    "diabetes": _study("qin2012", "healthy-diabetes"),
    "obesity": _study("turnbaugh", "obese-lean-all"),
    "Malawi or Venezuela": _study("yatsunenko", "malawi-venezuela"),
    "cirrhosis": Task("microbiome/qin2014_otutable.txt.gz", "microbiome/qin2014_task-healthy-cirrhosis.txt"),
    "Nugent class": _ravel("nugent-category"),
    "ethnicity": _ravel("white-black"),
    "body site": Task("formats/biom/feature-table.tsv", "formats/biom/sample-metadata.tsv", "body-site"),
    "ciprofloxacin": _gonorrhoea("cip", "cip_sr"),
    "azithromycin": _gonorrhoea("azm", "azm_sr"),
    "meropenem": Task(
        "klebsiella/kpn_spe.gene_presence_absence.Rtab.gz",
        "klebsiella/kpn_spe.meropenem_phenotype.phen",
        "meropenem_ris",
    ),
    **{
        f"pneumococcus, {drug}": Task(PNEUMOCOCCI, "pneumococcus/metadata.tsv", drug)
        for drug in ("pen", "ery", "sxt", "cro")
    },
    "Crohn's activity": _study("gevers", "pcdai-ileum", numeric=True),
    "infant age": _study("yatsunenko", "baby-age", numeric=True),
    "Nugent score": _ravel("nugent-score", numeric=True),
    "pH": _ravel("ph", numeric=True),
    "log2 cip MIC": _gonorrhoea("cip", "log2_cip_mic"),
    "log2 azm MIC": _gonorrhoea("azm", "log2_azm_mic"),
}
