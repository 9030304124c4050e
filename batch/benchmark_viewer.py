"""Time a step on the live page, early and late in an experiment, beside a stock SolaraViz page.

A step's time runs from the click until the browser has drawn the frame that shows it. The pages take turns, one
click each, so that they share the machine's load.

Usage: python batch/benchmark_viewer.py [--steps N]
"""

import argparse
import statistics
import time
from contextlib import ExitStack

from live_page import PATIENCE, chromium, go_to, open_page, serve_stock_page, serving
from playwright.sync_api import Page

EARLY, LATE, WARM_UP = 20, 2000, 3
STOCK = "stock SolaraViz, two Matplotlib plots"
OURS = {"context rat": ("devaluation", "--rat", 2, "--set", "extensive_trials=2500"), "network rat": ("pit",)}

TIME_A_STEP = """async (selector) => {
    const read = () => [...document.querySelectorAll(selector)].map((each) => each.dataset.trial ?? each.src);
    const before = read(), start = performance.now();
    [...document.querySelectorAll("button")].find((each) => each.textContent.trim() === "Step").click();
    const done = () => read().length === before.length && read().every((now, index) => now !== before[index]);
    await new Promise((resolve) => {
        const observer = new MutationObserver(() => done() && (observer.disconnect(), resolve()));
        observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    });
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""


def open_stock_page(page: Page, stack: ExitStack) -> None:
    page.goto(stack.enter_context(serve_stock_page()))
    page.locator(".vue-grid-item img").nth(1).wait_for(timeout=PATIENCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40, help="timed steps on each page")
    steps = parser.parse_args().steps
    with ExitStack() as stack:
        browser = stack.enter_context(chromium())
        pages = {STOCK: browser.new_page(viewport={"width": 1366, "height": 768})}
        open_stock_page(pages[STOCK], stack)
        for rat, arguments in OURS.items():
            address = stack.enter_context(serving(*arguments))
            for trial in (EARLY, LATE):
                pages[f"{rat}, trial {trial:,}"] = page = browser.new_page(viewport={"width": 1366, "height": 768})
                open_page(page, address)
                go_to(page, trial - WARM_UP)
        times: dict[str, list[float]] = {name: [] for name in pages}
        for _ in range(WARM_UP + steps):
            for name, page in pages.items():
                page.bring_to_front()  # a tab in the background draws late
                time.sleep(0.3)  # for both this page and the last to settle
                times[name].append(page.evaluate(TIME_A_STEP, ".vue-grid-item img" if name == STOCK else ".dashboard"))
    medians = {name: statistics.median(each[WARM_UP:]) for name, each in times.items()}
    for name, median in medians.items():
        print(f"{name:40} {median:6.0f} ms   {medians[STOCK] / median:4.1f} times as fast as stock")
    for rat in OURS:
        ratio = medians[f"{rat}, trial {LATE:,}"] / medians[f"{rat}, trial {EARLY:,}"]
        print(f"{rat}: a step at trial {LATE:,} takes {ratio:.2f} times as long as at trial {EARLY}")


if __name__ == "__main__":
    main()
