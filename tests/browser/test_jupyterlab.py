"""The quick start in a real JupyterLab: Run All, Stop and run again, save and reopen."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest

LONG_FIT = """
gs.fit(ds, "resistance", top=500)
while not Path("once").exists():
    gs.fit(ds, "resistance", top=500)
print("ended")
"""


@pytest.fixture
def address(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "quickstart.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell(LONG_FIT))
    nbformat.write(notebook, tmp_path / "quickstart.ipynb")
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("RUNTIME", "CONFIG", "DATA")}
    options = [
        *(
            "--ip=127.0.0.1",
            "--port=0",
            "--no-browser",
            "--allow-root",
            "--LabApp.expose_app_in_browser=True",
        ),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders) as server:
        try:
            while not (found := list(tmp_path.glob("RUNTIME/jpserver-*.json"))) and server.poll() is None:
                time.sleep(0.2)
            time.sleep(0.5)
            about = json.loads(found[0].read_text())
            yield f"{about['url']}lab/tree/quickstart.ipynb?token={about['token']}"
        finally:
            server.terminate()


def test_run_all_stop_run_again_save_and_reopen(browser, address, tmp_path):
    page = browser.new_page(viewport={"width": 1280, "height": 7000})
    page.set_default_timeout(120_000)

    def opened():
        page.goto(address)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )

    def do(command, index=None):
        if index is not None:
            page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
        page.evaluate(f"() => {{ jupyterapp.commands.execute('{command}') }}")

    opened()
    do("notebook:run-all-cells")
    cells = page.locator(".jp-Cell")
    last, index = page.locator(".jp-CodeCell").last, cells.count() - 1
    last.locator("progress").wait_for()
    do("notebook:interrupt-kernel")
    last.get_by_text("KeyboardInterrupt").first.wait_for()
    (tmp_path / "once").touch()
    do("notebook:run-cell", 3)  # the cluster's
    do("notebook:run-cell", index)
    last.locator(".jp-OutputArea").get_by_text("ended").wait_for()
    (link,) = re.findall(r"http://127\.0\.0\.1:\d+/status", cells.nth(3).inner_text())
    assert b"Bokeh" in build_opener(ProxyHandler({})).open(link, timeout=30).read()
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    opened()
    page.get_by_text("Found 3 of the 3 planted").wait_for()
    page.screenshot(path=tmp_path / "reopened.png")
    assert page.locator(".jp-OutputArea img").count() == 3
    assert (
        not page.locator(".jp-OutputArea")
        .locator("progress, [data-mime-type='application/vnd.jupyter.stderr']")
        .count()
    )
    assert "widget" not in (tmp_path / "quickstart.ipynb").read_text()
