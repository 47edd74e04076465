import shutil

import pytest

from evenhand import Viewer


@pytest.fixture
def viewer(study):
    with Viewer(study) as viewer:
        yield viewer


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    if not (
        path := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    ):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails the test if the page logs an error, or asks for anything beyond this computer."""
    page, trouble = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:")) or trouble.append(r.url))
    yield page
    page.close()
    assert trouble == []


@pytest.fixture
def page_with_errors(browser):
    """For a test in which the viewer answers with an error, or not at all."""
    page = browser.new_page()
    page.set_default_timeout(20_000)
    yield page
    page.close()
