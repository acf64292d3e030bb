import os

import pytest
from playwright.sync_api import expect, sync_playwright

from reviewing import PATIENCE

expect.set_options(timeout=PATIENCE)


@pytest.fixture
def service(start, tmp_path):
    return start(tmp_path / "state")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=os.environ["MEMSIEVE_TEST_CHROMIUM"], args=quiet)


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails the test if a script of one has thrown."""
    errors = []

    def new_page(**options):
        page = browser.new_context(**{"locale": "en-GB", **options}).new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield new_page
    for context in browser.contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()
