import shutil

import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium isn't on PATH")
    library = pytest.importorskip("playwright.sync_api")
    library.expect.set_options(timeout=30_000)
    with library.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs anything, or asks for anything else."""
    page = browser.new_page(offline=True)
    problems, opened = [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda each: each.url in opened or problems.append(each.url))

    def open_file(path):
        opened.append(path.as_uri())
        page.goto(opened[-1])
        return page

    yield open_file
    page.close()
    assert problems == []
