"""Fixtures and actions that the live page's browser tests share."""

import os
from urllib.parse import urlsplit

import live_page as live
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)

NAME = "<img src=x onerror=alert(1)>{{7*7}}"
USERS_FILE = f"""
import habitsim as hs

NAME = {NAME!r}

class Mine(hs.Scenario):
    '''{NAME}'''

    diet = hs.Factor(NAME, "=plain", help=NAME)
    payoff = hs.Parameter(0.8, NAME, minimum=0, maximum=1)

    def task(self):
        press = hs.chance(self.payoff, NAME, "nothing")
        return hs.Task({{"box": {{"press": press, NAME: "nothing"}}}}, rewards={{NAME: 1, "nothing": 0}})

    def phases(self):
        return [
            hs.Phase(NAME, hs.Trial("box", NAME), repeat=400),
            hs.Phase("extinction", hs.Trial("box", "light", {{"press": "nothing"}}), repeat=5),
        ]

    def measures(self):
        return {{NAME: hs.Rate("press", phase="extinction")}}

class Thoughtful(hs.ContextModel):
    pass

@hs.panel(Thoughtful, NAME)
def trials_done(moment):
    return f"{{NAME}} has done {{moment.trial}}"
"""


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(scope="module")
def browser():
    need(live.find_chromium(), "Chromium on the PATH, or its path in HABITSIM_CHROMIUM")
    with live.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "mine.py").write_text(USERS_FILE)
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with live.serving(folder=folder) as address:
        yield address


@pytest.fixture
def new_tab(browser):
    """Opens tabs, and fails the test if one logs an error, opens a dialog or asks anything of another server."""
    faults = []
    context = browser.new_context(viewport={"width": 1366, "height": 768})

    def open_tab(address):
        def check(request):
            if urlsplit(request.url).netloc not in (urlsplit(address).netloc, ""):
                faults.append(request.url)

        page = context.new_page()
        page.on("request", check)
        page.on("websocket", check)
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        live.open_page(page, address)
        return page

    yield open_tab
    context.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def play_until(page, trial):
    press(page, "Play")
    page.wait_for_function(f"document.querySelector('.dashboard').dataset.trial >= {trial}")


def settle(page):
    """Wait until the server has answered every request."""
    expect(page.locator(".habitsim.busy")).to_have_count(0)
