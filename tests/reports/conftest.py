import pytest

from tests.reports.browsers import Page, launch


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with launch(request.param, downloads) as driver:
        yield driver, downloads


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page's script does, or if it asks for anything else."""
    page = Page(*browser)
    page.resize(1280)
    yield page.open
    assert page.run("() => (localStorage.clear(), problems)") == []
