import json
import shlex

import pytest


@pytest.fixture
def said(command):
    """What a command line prints: its output, or its errors if it is expected to fail."""

    def run(line, status=0):
        actual, output, errors = command(*shlex.split(line))
        assert actual == status, errors
        return errors if status else output

    return run


@pytest.fixture
def result(said):
    return lambda line: json.loads(said(f"{line} --json"))
