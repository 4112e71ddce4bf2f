import sys

import pytest

from tdlab import cli


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `tdlab` here, in a scratch folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tdlab", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
