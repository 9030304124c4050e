"""How the live page is served: access control, reloading, offline assets, shutdown, Firefox and Jupyter."""

import http.client
import os
import re
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import browsers
import live_page as live
import nbformat
import pytest
from browsers import need, play_until, press
from live_page import enter, wait_for_trial
from playwright.sync_api import expect

pytestmark = [pytest.mark.slow, pytest.mark.browser]

address = browsers.address
browser = browsers.browser
folder = browsers.folder
new_tab = browsers.new_tab


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_ends_the_server_quietly_while_a_rat_plays(browser):
    code = "import habitsim, signal; signal.signal(2, signal.default_int_handler); "
    code += "habitsim.view('devaluation', moderate_trials=10**5, port=0, open_browser=False)"
    with Popen([sys.executable, "-c", code], stdout=PIPE, stderr=PIPE, text=True) as server, browser.new_page() as page:
        try:
            live.open_page(page, re.search(r"http://\S+", server.stdout.readline())[0])
            enter(page, "rat", 9)
            expect(page.locator("h1")).to_have_text("Rat 9")
            play_until(page, 2)
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
            assert server.returncode == 0
        finally:
            server.kill()


KERNEL = "/jupyter/api/kernels/1/channels?session_id=1"
SOCKET = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def status_of(address, path, headers):
    assert urlsplit(address).hostname == "127.0.0.1"
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=120)) as connection:
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            assert response.status != 200 or "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
            return response.status


def get_token(address):
    return address.partition("token=")[2]


@pytest.fixture
def mock_server():
    """Another server on 127.0.0.1. It records each request's path and headers in `requests`."""

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, dict(self.headers)))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>mock</p>")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/", {"Sec-Fetch-Site": "cross-site"}, 200),
        ("/", {"Host": "other.invalid"}, 403),
        ("/TOKEN/", {}, 200),
        ("/TOKEN/", {"Host": "localhost:9000"}, 200),  # a forwarded port
        ("/TOKEN/", {"Sec-Fetch-Site": "same-site"}, 403),
        ("/TOKEN/readyz", {"Sec-Fetch-Site": "cross-site"}, 403),
        (f"/TOKEN{KERNEL}", SOCKET, 101),
        (f"/TOKEN{KERNEL}", SOCKET | {"Origin": "http://other.invalid"}, 403),
    ],
)
def test_the_server_refuses_other_websites(address, path, headers, status):
    assert status_of(address, path.replace("TOKEN", get_token(address)), headers) == status


def test_only_the_token_lets_a_browser_in(browser, address):
    base_url, token = address.split("?token=")
    for path, headers in [
        ("/readyz", {}),
        (f"/{token[:-1]}/", {}),
        (f"/{token[:-1]}%C3%A9/", {}),
        (f"/{token}0/", {}),
        ("/static/main-vuetify.js", {}),
        ("/", SOCKET),
        (KERNEL, SOCKET),
    ]:
        assert status_of(address, path, headers) == 403
    with browser.new_page() as page:
        for url in (base_url, f"{base_url}?token={token[:-1]}"):
            page.goto(url)
            expect(page.get_by_role("alert")).to_contain_text("Open the address that habitsim printed")
        live.open_page(page, f"{address}&rat=3")
        expect(page.locator("h1")).to_have_text("Rat 3")
        assert token not in page.url
        live.open_page(page, f"{base_url}?token=0&rat=4")  # the stored token still applies
        expect(page.locator("h1")).to_have_text("Rat 4")

        with page.expect_response(re.compile("/api/close/")) as close_response:
            page.evaluate("dispatchEvent(new Event('pagehide'))")
        assert close_response.value.ok


def test_another_local_server_receives_no_credential(browser, address, mock_server):
    token = get_token(address)
    with browser.new_page() as page:
        live.open_page(page, address)
        page.evaluate("url => { location.href = url; }", mock_server.url)
        page.wait_for_url(mock_server.url)
        visible_state = page.evaluate("JSON.stringify([document.referrer, window.name, localStorage, sessionStorage])")
        cookies = page.context.cookies()  # of every path
    assert mock_server.requests
    assert token not in f"{mock_server.requests} {visible_state} {cookies}"
    assert not any("Referer" in headers for path, headers in mock_server.requests if path == "/")
    cookie_header = {"Cookie": "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)}
    assert status_of(address, "/readyz", cookie_header) == 403
    assert status_of(address, KERNEL, SOCKET | cookie_header) == 403


def test_stock_solaraviz_renders_its_plots_offline(browser, mock_server, monkeypatch):
    monkeypatch.setenv("SOLARA_ASSETS_CDN", mock_server.url)  # where Solara fetches any asset that is not installed
    with live.serve_stock_page() as url, browser.new_page() as page:
        hosts = set()
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.goto(url, timeout=live.PATIENCE)
        plots = page.locator(".vue-grid-item img")
        expect(plots).to_have_count(2)
        first_image = plots.first.get_attribute("src")
        press(page, "Step")
        expect(plots.first).not_to_have_attribute("src", first_image)
        page.wait_for_function("[...document.querySelectorAll('.vue-grid-item img')].every((img) => img.naturalWidth)")
    assert hosts - {None} == {"127.0.0.1"}
    assert mock_server.requests == []


def test_a_reload_or_a_link_gives_the_same_view(new_tab, address):
    page = new_tab(address)
    for name, value in {"seed": 5, "rat": 3, "alpha": 0.01, "trial": 44, "beside": "theory", "start": "lever"}.items():
        enter(page, name, value)
    page.get_by_role("checkbox", name="chamber").check()
    page.wait_for_url(re.compile("cue:chamber=3"))
    before = page.locator(".main").inner_text()
    assert "Trial 44 of 62" in before and "model-free" in before and "at lever; chamber\n" in before + "\n"
    linked = new_tab(page.url)
    page.reload()
    for each in (page, linked):
        expect(each.locator(".main")).to_have_text(before, use_inner_text=True)
        expect(each.locator('[name="alpha"]')).to_have_value("0.01")
        expect(each.get_by_role("checkbox", name="chamber")).to_be_checked()


@contextmanager
def in_chromium(request, address):
    page = request.getfixturevalue("new_tab")(address)
    yield page.evaluate, lambda keys: [page.keyboard.press("Tab" if key == "\t" else key) for key in keys], page.reload


@contextmanager
def in_firefox(request, address):
    firefox = need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox on the PATH")
    need(find_spec("marionette_driver"), "the dev extra")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(
        bin=firefox, port=port, headless=True, gecko_log=str(request.getfixturevalue("tmp_path") / "log")
    )

    def type_keys(keys):
        actions = driver.actions.sequence("key", "keyboard")
        actions.send_keys(keys.replace("\t", "\ue004")).perform()

    try:
        driver.start_session()
        driver.navigate(address)
        yield lambda script: driver.execute_script(f"return {script}", sandbox=None), type_keys, driver.refresh
    finally:
        driver.quit()
        driver.cleanup()


@pytest.mark.filterwarnings("ignore")  # Marionette's own
@pytest.mark.parametrize("browser_at", [in_chromium, in_firefox])
def test_quick_typing_is_kept_and_outlasts_a_reload(request, address, browser_at):
    with browser_at(request, address) as (evaluate, type_keys, reload):

        def until(script):
            deadline = time.monotonic() + 60
            while not evaluate(script):
                assert time.monotonic() < deadline, script
                time.sleep(0.05)

        until("!!document.querySelector('[name=seed]')")
        evaluate("[document.querySelector('[name=seed]').focus(), document.activeElement.select()]")
        type_keys("7\t1")
        until("location.search.includes('seed=7')")  # the server has replied while the rat is half typed
        type_keys("23\t")
        until("location.search.includes('rat=123')")
        reload()
        until("document.querySelector('h1')?.textContent === 'Rat 123'")
        assert evaluate("document.querySelector('[name=seed]').value") == "7"


def test_the_page_works_inside_jupyter(browser, tmp_path):
    need(find_spec("notebook"), "the dev extra")
    cell = nbformat.v4.new_code_cell("import habitsim as hs\nhs.view(trial=89)")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "rat.ipynb")
    home = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.news_url=", "--expose-app-in-browser"]
    with live.started(["notebook", *options], tmp_path, home) as address, browser.new_page() as page:
        page.set_default_timeout(live.PATIENCE)
        page.goto(address.replace("/tree", "/notebooks/rat.ipynb"))
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        wait_for_trial(page, 89)
        press(page, "Step")
        expect(page.locator(".story")).to_contain_text("Next trial (lever test)", ignore_case=True)
        page.locator('[name="rat"]').select_text()
        page.keyboard.type("17\n")  # Jupyter would take digits as its own shortcuts
        expect(page.locator(".dashboard h1")).to_have_text("Rat 17")
        enter(page, "model", "model-free")
        expect(page.locator(".about")).to_contain_text("model-free")
        press(page, "Undo choice")
        expect(page.locator(".about")).to_contain_text("context")
        assert "rat=" not in page.url
        assert "solara.dev" not in page.content()
