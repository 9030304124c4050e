"""Start the live page and drive it in headless Chromium. The screenshot, the benchmark and the tests share this."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Page, sync_playwright

PATIENCE = 120_000  # milliseconds: a first run compiles the simulator
SHUTDOWN_TIMEOUT = 10  # seconds
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_chromium() -> str | None:
    """The browser that HABITSIM_CHROMIUM names, or one on the PATH."""
    names = filter(None, [os.environ.get("HABITSIM_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"])
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


def serving(*arguments: object, folder: Path | None = None) -> AbstractContextManager[str]:
    """Run ``habitsim view`` on a free port, and give its address."""
    return started(["habitsim", "view", *map(str, arguments), "--port", "0", "--no-open"], folder)


@contextmanager
def started(
    module_and_arguments: list[str], folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Run a server, and give the address that it prints."""
    command = [sys.executable, "-u", "-m", *module_and_arguments]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Path(scratch, "log").open("w") as output,
        Path(scratch, "log").open() as log,
        subprocess.Popen(
            command, cwd=folder, env={**os.environ, **(environment or {})}, stdout=output, stderr=output
        ) as server,
    ):
        try:
            printed = ""
            while not (address := re.search(r"(http://\S+)\s", printed := printed + log.read())):
                if server.poll() is not None:
                    raise RuntimeError(f"The server stopped before it gave its address. {printed}")
                time.sleep(0.05)
            yield address[1]
        finally:
            server.terminate()
            try:
                server.wait(SHUTDOWN_TIMEOUT)
            except subprocess.TimeoutExpired:  # Solara can deadlock if it shuts down during a long request
                server.kill()


@contextmanager
def serve_stock_page() -> Iterator[str]:
    """Run stock_page.py on a free port, and yield its URL once the server accepts connections."""
    script = str(Path(__file__).with_name("stock_page.py"))
    options = ["--host", "127.0.0.1", "--port", "0", "--production", "--no-open", "--no-check-version"]
    environment = {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false"}
    with started(["solara", "run", script, *options], environment=environment) as url:
        deadline = time.monotonic() + PATIENCE / 1000
        while True:  # Solara prints its URL before it listens
            try:
                socket.create_connection(("127.0.0.1", urlsplit(url).port)).close()
                break
            except ConnectionRefusedError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        yield url


def open_page(page: Page, address: str) -> None:
    page.set_default_timeout(PATIENCE)
    page.goto(address)
    page.locator(".habitsim").wait_for()


def wait_for_trial(page: Page, trial: int) -> None:
    page.locator(f'.dashboard[data-trial="{trial}"]').first.wait_for()


def enter(page: Page, name: str, value: object) -> None:
    """Type into a field, or choose from a list."""
    field = page.locator(f'[name="{name}"]')
    if field.evaluate("field => field.tagName") == "SELECT":
        field.select_option(str(value))
        apply_button = page.get_by_role("button", name="(Enter)")
        if apply_button.count():
            apply_button.click()
    else:
        field.fill(str(value))
        field.press("Enter")


def go_to(page: Page, trial: int) -> None:
    enter(page, "trial", trial)
    wait_for_trial(page, trial)
