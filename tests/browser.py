"""A real Chromium for the pages' tests. Import both fixtures: `from browser import chromium, open_page`."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
BROWSERS = ["chromium", "chromium-browser", "google-chrome", MAC_CHROME]
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def chromium():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def open_page(chromium):
    """Opens a file. The test fails if the page logs anything, or asks for anything outside its folder.

    What it logged is in `page.problems`, for a test that expects some to clear.
    """
    context, problems = chromium.new_context(), []

    def open_file(path, width=1200, fragment=""):
        path, page = Path(path).absolute(), context.new_page()
        allowed = (f"{path.parent.as_uri()}/", "data:")
        page.set_viewport_size({"width": width, "height": 800})
        page.problems = problems
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(allowed) or problems.append(request.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_file
    context.close()
    assert not problems
