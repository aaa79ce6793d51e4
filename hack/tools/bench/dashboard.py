"""Time the dashboard on a large fleet: its start, and then a page that has all and filters."""

import sys
import time

from federation.sandbox.fleet import Fleet
from hack.tools import browser
from hack.tools.bench.figures import Figures
from hack.tools.stage import start_dashboard


async def measure(fleet: Fleet, count: int, figures: Figures) -> None:
    """The fleet holds the objects of `status.seed`."""
    if not browser.locate():
        sys.exit(browser.MISSING)
    async with browser.chromium() as chromium:
        for _ in figures.runs:
            page, began = await chromium.new_page(), time.perf_counter()
            process, address = await start_dashboard(fleet)
            listening = time.perf_counter()
            await page.goto(address)
            await page.get_by_role("link", name=f"{count:,} All").wait_for()
            await page.get_by_role("searchbox").fill(f"app-{count - 1}")
            await page.get_by_role("link", name="1 All", exact=True).wait_for()
            figures.add("The dashboard listens (s)", listening - began)
            figures.add("Its page is usable (s)", time.perf_counter() - listening, 3)
            await page.close()
            process.terminate()
            process.wait()
