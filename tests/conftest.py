from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from genoscale.cli import main

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets beside the checkout. Tests that need it are skipped without it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder. Returns its output, or its message if it `fails`."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        assert bool(stop.value.code) == fails, stop.value.code
        output = capsys.readouterr().out
        return str(stop.value.code) if fails else output

    return command
