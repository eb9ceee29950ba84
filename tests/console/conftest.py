"""Fixtures that open the console in the machine's Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import Console
from support.waiting import DEADLINE

# No name leads off this machine, so whatever works here works offline.
ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# Playwright holds its thread's event loop, which other tests need, so it ends with each module.
@pytest.fixture(scope="module")
def window():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is missing: run ./dev test, which installs it"
    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=ARGUMENTS)
        window = browser.new_context(viewport={"width": 1280, "height": 900})
        window.new_page()  # Keeps it open: a new window costs far more than a new tab.
        yield window


@pytest.fixture
def page(window):
    page = window.new_page()
    yield page
    page.close()


@pytest.fixture
def console(broker, page):
    console = Console(page, broker)
    yield console
    assert console.faults == []
