from base64 import b64decode
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import genoscale as gs

QUICK = {"top": 40, "folds": 3, "sparsity": "0-4", "refine": 0}
FITS = {
    "binomial": ("resistance", {"groups": "lineage", "test": "year >= 2018"}),
    "multinomial": ("site", {"test": "year >= 2018"}),
    "gaussian": ("mic", {"select": "ebic", "covariates": ["year", "country"], "score_by": "country"}),
    "poisson": ("colonies", {"family": "poisson", "test": "year >= 2018", "ridge": 1}),
    "fixed": ("resistance", {"sparsity": 2, "ridge": 1}),
    "empty": ("noise", {"select": "ebic"}),
    "separable": ("carrier", {}),
    "forest": (
        "resistance",
        {"model": "rf", "sparsity": "5,40", "grid": {"n_estimators": [3], "max_depth": [2, None]}},
    ),
}


class Page(HTMLParser):
    """What a browser would find in a page: its tags, text, table rows, code blocks and images."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self.code, self.images, self.links, self.text = set(), [], {}, {}, [], ""
        self._cell = self._block = None
        self.feed(html)
        self.text = " ".join(self.text.split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        self.links += [attrs["href"]] if "href" in attrs else []
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell = True
            self.rows[-1].append("")
        elif tag == "pre":
            self._block = attrs["id"]
        elif tag == "img":
            kind, data = attrs["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            self.images[attrs["alt"]] = ElementTree.fromstring(b64decode(data))

    def handle_endtag(self, tag):
        if tag in ("td", "th", "pre"):
            self._cell = self._block = None

    def handle_data(self, data):
        self.text += data
        if self._cell:
            self.rows[-1][-1] += data
        if self._block:
            self.code[self._block] = self.code.get(self._block, "") + data

    def row(self, start):
        return next(row for row in self.rows if row[0] == start)


@pytest.fixture(scope="session")
def read_page():
    return Page


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A store and its metadata, in a folder whose name needs quoting. gene_2 has the pattern of gene_0."""
    folder, rng, n = tmp_path_factory.mktemp("report") / "Ada's data", np.random.default_rng(0), 240
    folder.mkdir()
    counts = (rng.random((n, 60)) < 0.35).astype(np.uint8)
    counts[:, 2] = counts[:, 0]
    samples, first, second = [f"s{i}" for i in range(n)], counts[:, 0].astype(int), counts[:, 1].astype(int)
    gs.convert(pd.DataFrame(counts, samples, [f"gene_{i}" for i in range(60)]), folder / "genes.zarr")
    columns = {
        "sample": samples,
        "resistance": np.where((first | second) ^ (rng.random(n) < 0.08), "R", "S"),
        "carrier": np.where(first, "yes", "no"),
        "site": np.array(["gut", "skin", "tongue", "tongue"])[(first + 2 * second) ^ (rng.random(n) < 0.1)],
        "mic": 3 * first - 2 * second + rng.normal(0, 0.5, n),
        "colonies": rng.poisson(np.exp(1 + 1.5 * first)),
        "noise": rng.normal(size=n),
        "lineage": [f"L{i}" for i in rng.integers(12, size=n)],
        "country": rng.choice(["Chile", "Kenya", "Nepal"], n),
        "year": rng.integers(2010, 2020, n),
    }
    pd.DataFrame(columns).to_csv(folder / "meta.csv", index=False)
    return folder / "genes.zarr", folder / "meta.csv"


@pytest.fixture(scope="session")
def fitted(files):
    @cache
    def fit(kind):
        target, settings = FITS[kind]
        return gs.fit(files[0], target, metadata=files[1], **(QUICK | settings))

    return fit


@pytest.fixture(scope="session", params=FITS)
def any_result(request, fitted):
    return fitted(request.param)


@pytest.fixture(scope="session")
def swept(files, tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep") / "out"
    settings = QUICK | {"top": [1, 20], "select": ["bic", "ebic"], "repeats": 2}
    return gs.sweep(files[0], ["resistance", "mic", "<b>absent"], metadata=files[1], out=out, **settings), out
