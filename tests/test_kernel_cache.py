import importlib.util
import shutil
import sys

import numpy as np
import pytest
from numba.core import caching

from genoscale import progress

SOURCE = "from genoscale.jit import kernel\n\n@kernel\ndef total(values):\n    return values.sum()\n"


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """The kernel as a new process would find it."""
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")
    (path := tmp_path / "kernels.py").write_text(SOURCE)

    def load():
        module = importlib.util.module_from_spec(
            spec := importlib.util.spec_from_file_location("kernels", path)
        )
        monkeypatch.setitem(sys.modules, "kernels", module)
        spec.loader.exec_module(module)
        return module.total

    return load


@pytest.mark.parametrize("damage", ["empty code", "empty index", "cut code", "another signature's code"])
def test_a_broken_cache_is_rebuilt(fresh, tmp_path, damage):
    kernel = fresh()
    kernel(np.arange(3)), kernel(np.ones((2, 2)))
    first, second = sorted(tmp_path.rglob("*.nbc"))
    if "another" in damage:
        shutil.copy(second, first)
    else:
        file = next(tmp_path.rglob("*.nbi")) if "index" in damage else first
        file.write_bytes(file.read_bytes()[: 99 * ("cut" in damage)])
    assert fresh()(np.arange(4)) == 6
    kernel = fresh()
    assert kernel(np.arange(5)) == 10
    assert kernel.stats.cache_hits


def test_a_full_quota_only_costs_the_cache_and_compiling_is_announced(fresh, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(122, "Disk quota exceeded")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    monkeypatch.setattr(progress, "always_say", True)
    monkeypatch.setattr(progress, "_said", set())
    assert fresh()(np.arange(4)) == 6
    assert "Compiling" in capsys.readouterr().err
