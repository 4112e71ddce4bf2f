import shutil

import pytest

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def tab():
    """One tab of a real browser, for all the tests of a file."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("these tests need a browser, and there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason="these tests need playwright")
    with playwright.sync_playwright() as running:
        browser = running.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser.new_page()
        browser.close()
