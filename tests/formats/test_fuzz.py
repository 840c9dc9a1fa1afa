import os
import subprocess
import sys


def test_damaged_files_with_bounds_checks_on(tmp_path, pytestconfig):
    # Numba's cache does not tell checked code from unchecked, so this run compiles into a folder of its own.
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.formats.fuzz", "1000"]
    done = subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
