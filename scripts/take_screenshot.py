"""Rewrites docs/img/dashboard.png: the dashboard, once `fairkeel demo` has run for a minute."""

import io
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

TARGET = Path(__file__).parents[1] / "docs" / "img" / "dashboard.png"
# Long enough for graphs to show, and in the middle of the failing endpoint's third turn.
WATCH_S = 66
# A proxy is named after its host, whose name does not belong in the picture.
FAIRKEEL = """
import runpy, socket
socket.gethostname = lambda: "demo"
runpy.run_module("fairkeel", run_name="__main__")
"""


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{it.getsockname()[1]}" for it in taken]


def photograph(url: str) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.goto(url)
        page.wait_for_timeout(WATCH_S * 1000)
        return page.screenshot(full_page=True)


def main() -> None:
    listen, status, admin = free_addresses(3)
    # Workers report at different moments, so the sum of several can seem to pass a limit.
    flags = ["--listen", listen, "--status", status, "--admin", admin, "--workers", "1"]
    argv = [sys.executable, "-c", FAIRKEEL, "demo", *flags]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as demo:
        try:
            if not (demo.stdout and demo.stdout.readline()):
                sys.exit("the demo did not start")
            picture = photograph(f"http://{admin}/")
        finally:
            demo.terminate()
            demo.communicate()
    Image.open(io.BytesIO(picture)).convert("RGB").quantize().save(TARGET, optimize=True)


if __name__ == "__main__":
    main()
