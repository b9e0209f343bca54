import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_PATIENCE_MILLISECONDS = 25_000


# Not for the session: Playwright keeps an event loop running in this thread while it is open.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if program is None:
        if os.environ.get("CI") == "true":
            pytest.fail("There is no chromium on PATH.")
        pytest.skip("The web page's tests need chromium on PATH.")
    expect.set_options(timeout=_PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def refusals():
    """The HTTP statuses that a test provokes. Chromium itself logs each one as an error."""
    return set()


@pytest.fixture
def page(browser, service, refusals):
    """A page that fails its test with any error or warning in its console."""
    complaints = []

    def hear(message):
        is_provoked = any(f"a status of {status} " in message.text for status in refusals)
        if message.type in ("error", "warning") and not is_provoked:
            complaints.append(message.text)

    with browser.new_context(base_url=service.url) as context:
        opened = context.new_page()
        opened.set_default_timeout(_PATIENCE_MILLISECONDS)
        opened.on("console", hear)
        opened.on("pageerror", complaints.append)
        yield opened
    assert complaints == []
