import sys

import pytest

from tdlab import cli


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `tdlab` in this process, and gives its exit status, its output and its errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tdlab", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
