"""The dashboard in Debian's Chromium."""

import contextlib
import shutil

from playwright.async_api import async_playwright

from e2e.harness.waiting import settles, until

_CELLS = (
    "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split(/\\s+/).join(' ')))"
)


@contextlib.asynccontextmanager
async def dashboard(address, expected_errors=()):
    """Fails if the page calls any other address, or logs an error that has none of these texts."""
    chromium = shutil.which("chromium")
    assert chromium, "Chromium is missing; run make setup"
    origin, errors, requested = f"http://{address}/", [], []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        try:
            page = await browser.new_page(viewport={"width": 1440, "height": 900})
            page.on("request", lambda request: requested.append(request.url))
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("console", lambda it: it.type == "error" and errors.append(it.text))
            await page.goto(origin)
            yield Dashboard(page)
        finally:
            await browser.close()
    assert [url for url in requested if not url.startswith(origin)] == []
    assert [it for it in errors if not any(text in it for text in expected_errors)] == []


class Dashboard:
    def __init__(self, page):
        self.page = page

    async def rows(self, section, kind=""):
        """The text of each cell, without the headings."""
        return await self.page.locator(f"#{section} tbody tr{kind}").evaluate_all(_CELLS)

    async def names(self, section, kind=""):
        return await self.page.locator(f"#{section} tbody tr{kind} .name").all_inner_texts()

    async def shows(self, section, label, *figures):
        """Waits for a row with this first cell, and these figures after its chart."""

        async def found():
            rows = await self.rows(section)
            matches = [row[2 : 2 + len(figures)] for row in rows if row[0] == label]
            return matches[0] if matches else rows

        await settles(found, [str(figure) for figure in figures], 20)

    async def says(self, part, text):
        async def is_said():
            return text in await self.page.locator(f"#{part}").inner_text()

        await until(is_said, 20)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def fits(self, width):
        await self.page.set_viewport_size({"width": width, "height": 800})
        return await self.page.evaluate("() => document.documentElement.scrollWidth") <= width
