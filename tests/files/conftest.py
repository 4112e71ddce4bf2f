import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text to a CSV file, and gives its path."""

    def save(text):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return tmp_path / "table.csv"

    return save
