import pytest

from genoscale.cli import main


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
