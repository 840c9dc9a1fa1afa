import pandas as pd

import genoscale as gs


def test_ciprofloxacin_resistance(public_data, tmp_path):
    gs.convert(public_data / "gonorrhoea/cip_sr_gwas_filtered_unitigs.Rtab.gz", tmp_path / "cip.zarr")
    metadata = pd.read_csv(public_data / "gonorrhoea/metadata.csv").rename_axis("row").reset_index()
    result = gs.fit(gs.open(tmp_path / "cip.zarr", metadata), "cip_sr", test="row % 5 == 0")
    assert result.metrics["test"]["auc"] >= 0.98
    assert 0 < len(result.features) <= 30


def test_body_site(public_data, tmp_path):
    gs.convert(public_data / "formats/biom/feature-table.tsv", tmp_path / "s.zarr")
    result = gs.fit(
        tmp_path / "s.zarr", "body-site", metadata=public_data / "formats/biom/sample-metadata.tsv"
    )
    assert len(result.model.classes) == 4
    assert result.metrics["cv"]["auc"] > 0.7


def test_vaginal_ph(public_data, tmp_path):
    gs.convert(public_data / "microbiome/ravel_refseq_otutable.txt.gz", tmp_path / "s.zarr")
    result = gs.fit(tmp_path / "s.zarr", "Var", metadata=public_data / "microbiome/ravel_task-ph.txt")
    assert result.metrics["cv"]["r2"] > 0.25


def test_a_phenotype_without_signal_scores_as_chance(public_data, tmp_path):
    gs.convert(public_data / "pyseer/presence_absence.Rtab.gz", tmp_path / "s.zarr")
    result = gs.fit(
        tmp_path / "s.zarr", "binary", metadata=public_data / "pyseer/example.pheno", sparsity="0-5"
    )
    assert abs(result.metrics["cv"]["auc"] - 0.5) < 0.15
