import shutil
import warnings

import pytest

import juryrank as jr

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Anything on the console, and any request, fails the test."""
    trouble, pages = [], []

    def open_report(verdicts, view=None, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", jr.JuryWarning)
            address = jr.report(verdicts, tmp_path / "report.html", **options).as_uri()
        pages.append(page := browser.new_page(**view or {}))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: trouble.append(message))
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert trouble == []
