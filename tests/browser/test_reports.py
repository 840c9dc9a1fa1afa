"""Every kind of report at three widths and in print. The pictures are left in the test's folder."""

import numpy as np
import pytest

import genoscale as gs
from tests.data import planted

KINDS = {
    "binomial": lambda ds: gs.fit(ds, "y", groups="lineage", test="year > 2017"),
    "multinomial": lambda ds: gs.fit(ds, "site"),
    "gaussian": lambda ds: gs.fit(ds, "mic", covariates="year"),
    "poisson": lambda ds: gs.fit(ds, np.round(np.exp(ds.mic.values / 2)), family="poisson"),
    "mic": lambda ds: gs.fit(ds, 2 ** np.round(ds.mic.values), family="mic", breakpoints=(1, 2)),
    "ordinal": lambda ds: gs.fit(
        ds, np.array(list("SIR"))[np.digitize(ds.mic, [-0.5, 0.7])], family="ordinal"
    ),
    "cox": lambda ds: gs.fit(ds.assign_coords(dead=ds.year > 2011), np.exp(-ds.mic.values), event="dead"),
    "associate": lambda ds: gs.associate(ds, "y"),
    "evaluate": lambda ds: gs.fit(ds, "y", where="year < 2016").model.evaluate(ds),
}
# The smallest letters in a plot are 8 points, and an SVG's own width is in points too.
SMALLEST = "Math.min(...[...document.images].map(one => 8 * (96 / 72) * one.width / one.naturalWidth))"


@pytest.mark.parametrize("kind", [*KINDS, "sweep"])
def test_a_report_is_readable_at_any_width(browser, tmp_path, kind):
    ds, folder = planted(), tmp_path / "run"
    if kind == "sweep":
        gs.sweep(ds, ["y", "mic", "year"], top=[10, 50], out=folder)
    else:
        KINDS[kind](ds).save(folder)
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())
    for width in (390, 640, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.screenshot(path=tmp_path / f"{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SMALLEST) >= 8.4
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 800})
    page.screenshot(path=tmp_path / "print.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    assert all(table.is_visible() for table in page.locator("table").all())
