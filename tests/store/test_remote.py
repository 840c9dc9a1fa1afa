"""Stores on a web server on loopback, which also stands in for S3."""

import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest

import genoscale as gs
from genoscale.formats import remote
from tests.data import planted, stored

SETTINGS = {"top": 20, "sparsity": "0-2"}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        path, fault = server.folder / url.path[1:], server.fault(self)
        server.requests += 1
        status = fault if isinstance(fault, int) else 200 if path.is_file() else 404
        content = path.read_bytes() if status == 200 else b""
        if (
            status == 200
            and server.ranges
            and (asked := re.match(r"bytes=(\d+)-(\d*)", self.headers["Range"] or ""))
        ):
            status, content = 206, content[int(asked[1]) : int(asked[2] or len(content)) + 1]
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_HEAD = do_GET


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.folder, own.fault, own.ranges, own.requests = tmp_path, lambda request: None, True, 0
        own.url, own.ds = (
            f"http://127.0.0.1:{own.server_port}",
            stored(tmp_path / "data/store", planted(), (200, 150)),
        )
        planted().to_zarr(tmp_path / "data/plain", zarr_format=2, consolidated=True)
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()


def assert_opens(server, address, **options):
    ds = gs.open(address, **options).assign_coords(y=server.ds.y)
    np.testing.assert_array_equal(ds.counts, server.ds.counts)
    np.testing.assert_allclose(gs.fisher_score(ds, "y"), gs.fisher_score(server.ds, "y"))


@pytest.mark.parametrize("ranges", [True, False])
def test_a_fit_and_its_calls_are_those_of_the_folder(server, ranges):
    server.ranges, url = ranges, f"{server.url}/data/store"
    found = gs.fit(url, server.ds.y.values, **SETTINGS).model.predict(url)
    pd.testing.assert_frame_equal(found, gs.fit(server.ds, "y", **SETTINGS).model.predict(server.ds))
    (server.folder / "data/store/counts/c/1/0").unlink()
    with pytest.raises(gs.GenoscaleError, match="counts/c/1/0 is missing"):
        gs.screen(url, server.ds.y.values)


@pytest.mark.parametrize("name", ["store", "plain"])
@pytest.mark.parametrize("fault", [503, "cut"])
def test_passing_faults_are_tried_again(server, name, fault):
    seen = set()

    def first_time(request):
        key = request.command, request.path
        return None if key in seen else seen.add(key) or fault

    server.fault = first_time
    assert_opens(server, f"{server.url}/data/{name}")


@pytest.mark.parametrize(("status", "requests", "cure"), [(503, 4, "network"), (403, 1, "credentials")])
def test_a_lasting_fault_is_one_message(server, status, requests, cure):
    server.fault = lambda request: status
    with pytest.raises(gs.GenoscaleError, match=f"HTTP {status}.*{cure}"):
        gs.open(f"{server.url}/data/store")
    assert server.requests == requests


@pytest.mark.parametrize("name", ["store", "plain"])
def test_a_signed_url_opens_and_is_written_nowhere(server, name):
    server.fault = lambda request: (
        (parse_qs(urlsplit(request.path).query) != {"sig": ["hush+/="]} and 403) or None
    )
    url = f"{server.url}/data/{name}?sig=hush%2B%2F%3D"
    gs.fit(url, server.ds.y.values, **SETTINGS).save(run := server.folder / "run")
    assert not any(b"hush" in file.read_bytes() for file in run.iterdir())


def test_zip_files(server):
    packed = shutil.make_archive(server.folder / "x", "zip", server.folder / "data/store")
    for address in (f"zip://::file://{packed}", f"zip://::{server.url}/x.zip", f"{server.url}/x.zip"):
        assert_opens(server, address)


def test_s3_with_credentials_and_a_cache(server, run):
    server.fault = lambda request: None if "dummy-key" in (request.headers["Authorization"] or "") else 403
    options = {"key": "dummy-key", "secret": "dummy-secret", "endpoint_url": server.url}
    assert_opens(server, "s3://data/store", storage_options=options)
    cached = {"s3": options, "simplecache": {"cache_storage": str(server.folder / "cache")}}
    assert_opens(server, "simplecache::s3://data/store", storage_options=cached)
    server.ds.y.to_pandas().to_csv("meta.csv")
    flags = [f"--storage-option={name}={value}" for name, value in options.items()]
    run("fit", "s3://data/store", "--metadata", "meta.csv", "--target", "y", "-o", "run", *flags)
    assert not any(b"dummy" in file.read_bytes() for file in (server.folder / "run").iterdir())
    with pytest.raises(gs.GenoscaleError, match="credentials"):
        gs.open("s3://data/store", storage_options=options | {"key": "other"})


def test_a_missing_library_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.setattr(sys.modules["fsspec.registry"], "registry", {})
    with pytest.raises(gs.GenoscaleError, match=r"s3fs.*Install"):
        gs.open("s3://data/store", storage_options={"anon": True, "endpoint_url": server.url})
