import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import genoscale as gs
from genoscale.report.plots import available

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def assert_text_fits(figure):
    figure.draw_without_rendering()
    legends = [text for axes in figure.axes if axes.get_legend() for text in axes.get_legend().texts]
    for text in [*figure.texts, *legends, *(text for axes in figure.axes for text in axes.texts)]:
        box = text.get_window_extent()
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), text


def test_path_marks_the_chosen_size(fitted):
    for kind, measure in (("binomial", "loss"), ("gaussian", "criterion")):
        result = fitted(kind)
        lines, chosen = result.plot("path").axes[0].lines, result.path[result.path["chosen"]]
        assert lines[-1].get_xydata().tolist() == chosen[["size", measure]].to_numpy().tolist()
        curve = result.path[result.path["ridge"] == result.run["chosen"]["ridge"]]
        assert lines[0].get_ydata().tolist() == curve[measure].tolist()


def test_scores_count_the_whole_pool_with_infinite_ones_apart(fitted):
    figure = fitted("separable").plot("scores")
    assert {"Pool (39)", "Infinite score (1)", "∞"} <= set(texts(figure))
    heights = figure.axes[0].patches[0].get_data().values
    assert heights[heights >= 1].sum() == 39


@pytest.mark.parametrize("value", [np.inf, 0.0, 1e17, np.nan, np.finfo(float).min])
def test_scores_that_are_all_equal_can_be_drawn(value, fitted):
    result = fitted("binomial")
    assert_text_fits(replace(result, scores=result.scores.assign(score=value)).plot("scores"))


def test_bars_are_coefficients_or_importances(fitted):
    for kind, column in (("gaussian", "coefficient"), ("forest", "importance")):
        result = fitted(kind)
        widths = [bar.get_width() for bar in result.plot("coefficients").axes[0].patches]
        assert widths == pytest.approx(result.features[column].head(30).tolist())
    result = fitted("multinomial")
    drawn = result.plot("coefficients").axes[0].images[0].get_array()
    assert (
        drawn.tolist()
        == result.features[[f"coefficient_{one}" for one in result.model.classes]].values.tolist()
    )


def test_heatmap_sorts_the_training_samples_by_class(fitted):
    result = fitted("binomial")
    drawn = result.plot("heatmap").axes[0].images[0].get_array()
    training = result.predictions[result.predictions["set"] == "cv"]
    first = training.index[training["observed"] == result.model.classes[0]]
    counts = result.counts.drop(columns="sample")
    assert drawn.shape == (len(result.features), len(training))
    assert drawn[:, : len(first)].sum(axis=1).tolist() == counts.loc[first].sum().tolist()
    assert drawn.sum(axis=1).tolist() == counts.loc[training.index].sum().tolist()


@pytest.mark.parametrize("on", ["cv", "test"])
@pytest.mark.parametrize("kind", ["binomial", "multinomial"])
def test_the_area_under_each_curve_is_the_reported_auc(kind, on, fitted):
    result = fitted(kind)
    curves = [line for line in result.plot("roc", on).axes[0].lines if line.get_linewidth() == 2]
    labels = result.model.classes[kind == "binomial" :]
    areas = [np.trapezoid(curve.get_ydata(), curve.get_xdata()) for curve in curves]
    assert areas == pytest.approx([result.metrics[on]["classes"][one]["auc"] for one in labels], abs=2e-3)


def test_confusion_has_observed_classes_as_rows(fitted):
    result = fitted("multinomial")
    test = result.predictions[result.predictions["set"] == "test"]
    counts = pd.crosstab(test["observed"], test["prediction"]).loc[
        [*result.model.classes], [*result.model.classes]
    ]
    drawn = result.plot("confusion", "test").axes[0].images[0].get_array()
    np.testing.assert_allclose(drawn, counts.div(counts.sum(axis=1), axis=0))


def test_predicted_shows_the_samples_of_one_set(fitted):
    result = fitted("poisson")
    test = result.predictions[result.predictions["set"] == "test"]
    drawn = result.plot("predicted", "test").axes[0].lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, test[["observed", "prediction"]])


def test_groups_stand_over_their_names(fitted):
    result = fitted("gaussian")
    axes = result.plot("groups").axes[0]
    drawn = {axes.texts[round(x)].get_text(): y for x, y in axes.collections[0].get_offsets()}
    assert drawn == {name: own["mae"] for name, own in result.metrics["cv"]["groups"].items()}


def test_many_samples_and_groups_are_summarised(fitted):
    result = fitted("gaussian")
    rows = np.random.default_rng(0).integers(len(result.counts), size=100_000)
    groups = {f"g{i}": {"n": i + 1, "mae": 1.0} for i in range(1000)}
    large = replace(
        result,
        predictions=result.predictions.iloc[rows],
        counts=result.counts.iloc[rows],
        metrics={"cv": result.metrics["cv"] | {"groups": groups}},
    )
    assert large.plot("predicted").axes[0].images[0].get_array().sum() == 100_000
    drawn = large.plot("heatmap").axes[0].images[0].get_array()
    assert drawn.shape[1] == 1200
    np.testing.assert_allclose(drawn.mean(axis=1), large.counts.iloc[:, 1:].mean(), atol=1e-3)
    assert len(large.plot("groups").axes[0].collections[0].get_offsets()) == 1000


def test_fifty_classes_with_long_names_fit(tmp_path):
    codes, samples = np.arange(200) % 50, [f"s{i}" for i in range(200)]
    names = [f"{i}{'W' * 6000}" for i in range(50)]
    gs.convert(pd.DataFrame(np.eye(50, dtype=np.uint8)[codes], samples, names), tmp_path / "store")
    metadata = pd.DataFrame({"sample": samples, "host": [f"Escherichia coli serotype O{i}" for i in codes]})
    result = gs.fit(tmp_path / "store", "host", metadata=metadata, folds=2, sparsity=3, ridge=1, refine=0)
    for name in ("coefficients", "heatmap", "confusion", "roc"):
        assert_text_fits(result.plot(name))
    assert len(result.plot("roc").axes[0].get_legend().texts) == 5


def test_text_fits_and_matplotlib_settings_are_left_alone(fitted):
    before = dict.copy(mpl.rcParams)
    for name in available(fitted("binomial")):
        assert_text_fits(fitted("binomial").plot(name))
    assert dict.copy(mpl.rcParams) == before


def test_plots_need_no_pyplot_and_reprs_no_matplotlib():
    code = (
        "import sys, genoscale.report.page; assert 'matplotlib' not in sys.modules;"
        "import genoscale.report.plots; assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("gaussian", ["roc"], "Choose from path, scores, coefficients, heatmap, predicted, groups"),
        ("fixed", ["groups"], "Fit with `groups` or `score_by`"),
        ("fixed", ["roc", "test"], "must be cv, not 'test'"),
        ("binomial", ["path", "test"], "path does not"),
    ],
)
def test_a_plot_that_a_result_lacks_is_refused(kind, arguments, message, fitted):
    with pytest.raises(gs.GenoscaleError, match=message):
        fitted(kind).plot(*arguments)


def test_sweep_plots_show_each_targets_own_metric(swept):
    sweep, _ = swept
    table, best = sweep.table.set_index("target"), sweep.best.set_index("target")
    figure = sweep.plot("settings")
    scores = [*table.loc["resistance", "auc"], *table.loc["mic", "r2"]]
    assert [text.get_text() for text in figure.axes[0].texts[:8]] == [f"{score:.3f}" for score in scores]
    outlined = figure.axes[0].texts[10 + round(figure.axes[0].patches[0].get_center()[0])]
    assert outlined.get_text() == f"top 20\nselect {best.loc['resistance', 'select']}"
    assert_text_fits(figure)
    diamonds = [
        line.get_xdata()[0] for line in sweep.plot("targets").axes[0].lines if line.get_marker() == "D"
    ]
    assert diamonds == [best.loc["resistance", "auc"], best.loc["mic", "r2"]]
