import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from genoscale.store.reading import Store
from genoscale.sweeping import running
from tests.data import dataset, planted, stored

GRID = {"top": [1, 30], "sparsity": "0-3", "folds": 3}


@pytest.fixture
def ds(tmp_path):
    ds = planted()
    gappy = np.where(np.arange(150) % 4, ds.mic, np.nan)
    return stored(tmp_path / "store", ds.assign_coords(mic=("sample", gappy)), chunks=(200, 150))


def test_each_cell_equals_its_own_fit(ds):
    outcome = gs.sweep(ds, ["y", "mic"], select=["cv", "bic"], repeats=2, refine=0, **GRID)
    assert outcome.dataset.auc.sizes == {
        "target": 2,
        "top": 2,
        "transform": 1,
        "select": 2,
        "model": 1,
        "repeat": 2,
    }
    for target, score in {"y": "auc", "mic": "r2"}.items():
        for top, select, repeat in [(1, "cv", 0), (30, "bic", 1)]:
            alone = gs.fit(ds, target, **GRID | {"top": top}, select=select, seed=repeat, refine=0)
            cell = outcome.dataset[score].sel(target=target, top=top, select=select, repeat=repeat)
            assert cell.item() == alone.metrics["cv"][score]
    assert len(outcome.table) == 8
    assert outcome.best.top.tolist() == [30, 30]


def test_cells_that_share_rescans_equal_their_own_fits(ds):
    outcome = gs.sweep(ds, "site", top=[1, 2, 30, 40], sparsity="0-3", folds=3)
    alone = [gs.fit(ds, "site", top=top, sparsity="0-3", folds=3) for top in outcome.table.top]
    assert outcome.table.log_loss.tolist() == [result.metrics["cv"]["log_loss"] for result in alone]
    assert alone[0].run["refinement"]["added"] > 0


def test_all_cells_share_one_scan_and_one_gather(ds, monkeypatch):
    reads, original = [], Store.fastest
    monkeypatch.setattr(Store, "fastest", lambda *args: reads.append(args[1]) or original(*args))
    gs.sweep(ds, ["y", "mic", "site"], top=[5, 30], transform=["log", "presence"], sparsity=0, refine=0)
    assert sorted(reads) == [0] * 11 + [1] * 11  # with one for lineages, and two for each of four sketches


def test_the_best_setting_is_scored_without_the_luck_of_being_chosen():
    nested, highest = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        noise = dataset(rng.poisson(1, (500, 80)).astype(np.uint8), y=np.arange(80) % 2)
        grid = {
            "top": [3, 10, 100],
            "transform": ["none", "presence"],
            "sparsity": 3,
            "ridge": 10,
            "refine": 0,
        }
        outcome = gs.sweep(noise, "y", **grid)
        nested.append(outcome.best.auc.item())
        highest.append(outcome.table.auc.max())
        assert outcome.runs["y"].metrics["cv"]["auc"] == nested[-1]
    assert np.mean(nested) == pytest.approx(0.5, abs=0.06)
    assert np.mean(highest) > np.mean(nested) + 0.04


def test_an_interrupted_sweep_continues(ds, tmp_path, monkeypatch):
    saved, original = [], running.save_cell

    def checkpoint(result, folder):
        if len(saved) == 3:
            saved.append("stopped")
            raise KeyboardInterrupt
        saved.append(original(result, folder))

    monkeypatch.setattr(running, "save_cell", checkpoint)
    with pytest.raises(KeyboardInterrupt):
        gs.sweep(ds, ["y", "mic"], out=tmp_path / "out", **GRID)
    continued = gs.sweep(ds, ["y", "mic"], out=tmp_path / "out", **GRID)
    assert len(saved) == 5
    whole = gs.sweep(ds, ["y", "mic"], **GRID)
    pd.testing.assert_frame_equal(continued.table, whole.table)
    pd.testing.assert_frame_equal(continued.best, whole.best)
    assert gs.load_model(tmp_path / "out" / "mic").features == whole.runs["mic"].model.features
    relabelled = ds.assign_coords(y=("sample", ds.y.values[::-1]))
    with pytest.raises(gs.GenoscaleError, match="--overwrite"):
        gs.sweep(relabelled, ["y", "mic"], out=tmp_path / "out", **GRID)
    assert gs.sweep(relabelled, ["y", "mic"], out=tmp_path / "out", overwrite=True, **GRID).best.auc[0] < 0.7
    assert len(saved) == 7


def test_failing_targets_do_not_lose_the_others(ds, tmp_path):
    def two_classes_only(moments):
        first, second = moments.mean
        return abs(first - second)

    outcome = gs.sweep(ds, ["absent", "site", "y"], method=two_classes_only, out=tmp_path / "out", **GRID)
    assert set(outcome.failures) == {"absent", "site"}
    assert pd.read_table(tmp_path / "out" / "sweep.tsv").target.tolist() == ["y", "y"]
    assert "too many values" in (tmp_path / "out" / "failures.tsv").read_text()


def test_replacing_a_sweep_leaves_no_run_of_a_former_target(ds, tmp_path):
    gs.sweep(ds, "mic", out=tmp_path / "out", sparsity=1)
    gs.sweep(ds, "y", out=tmp_path / "out", sparsity=1, overwrite=True)
    assert [path.parent.name for path in tmp_path.glob("out/*/model.json")] == ["y"]


def test_a_targets_report_agrees_with_its_folds_and_with_the_tables(ds):
    outcome = gs.sweep(ds, "site", top=[2, 5, 200], sparsity=4, refine=0, repeats=2)
    run, table = outcome.runs["site"], outcome.table
    shares = run.folds.feature.value_counts() / 5
    assert run.features.stability.tolist() == shares.reindex(run.features.feature, fill_value=0).tolist()
    assert f"their mean, AUC {outcome.best.auc.item():.3f}" in repr(run)
    assert outcome.best.top.item() == table.top[table.validation_loss.idxmin()]
