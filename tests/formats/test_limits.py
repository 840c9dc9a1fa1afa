"""Input past a limit is refused in a process whose memory is capped."""

import gzip
import subprocess
import sys

import pytest

from tests.formats.helpers import save

CAPPED = """
import resource, sys
import genoscale, psutil
genoscale.convert(sys.argv[1], sys.argv[1] + ".zarr")
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        genoscale.convert(path, path + ".zarr")
    except genoscale.GenoscaleError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_endless_lines_and_huge_claims(tmp_path):
    endless = gzip.compress(b"ACGT" * 2**21) * 1000
    save(tmp_path / "10x/features.tsv", "g1\n")
    save(tmp_path / "10x/barcodes.tsv", "a\n")
    cases = {
        save(tmp_path / "first.gz", endless): "line 1: the line is longer than 256 MiB",
        save(
            tmp_path / "late.gz", gzip.compress(b"AAA | a:1\n" * 50) + endless
        ): "line 51: the line is longer",
        save(tmp_path / "wide.gz", gzip.compress(b",a" * 2**22) * 12): "more than 1,000,000 samples",
        save(
            tmp_path / "10x/matrix.mtx",
            f"%%MatrixMarket matrix coordinate real general\n{10**12} 1 1\n1 1 1\n",
        ): ("claims 1,000,000,000,000 rows"),
    }
    command = [sys.executable, "-c", CAPPED, save(tmp_path / "fine", "AAA | a:1\n"), *cases]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for message, phrase in zip(done.stdout.splitlines(), cases.values(), strict=True):
        assert phrase in message
    assert [path.name for path in tmp_path.rglob("*.zarr*")] == ["fine.zarr"]
