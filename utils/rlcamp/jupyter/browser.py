"""Drive the course in headless Chromium, for the deck check, the tests and the docs' pictures."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rlcamp.errors import RlcampError

PATIENCE = 300  # seconds for anything, on a busy machine
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_NO_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def chromium() -> str | None:
    """The browser's path, if both it and Playwright are installed."""
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    return next(found, None) if find_spec("playwright") else None


@contextmanager
def offline_page(width: int = 1280, height: int = 720, **options: Any) -> Iterator[Any]:
    """Yield a page that can reach only loopback. On leaving, raise if it tried anything else."""
    if not (path := chromium()):
        raise RlcampError("This needs `pip install playwright`, and chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [*_QUIET, _NO_HOSTS, "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        context.set_default_timeout(1000 * PATIENCE)
        addresses: list[str] = []
        context.on("request", lambda request: addresses.append(request.url))
        page = context.new_page()
        page.on("websocket", lambda socket: addresses.append(socket.url))
        yield page
        browser.close()
    if outside := {x for x in addresses if urlsplit(x).hostname not in (None, "127.0.0.1")}:
        raise RlcampError(f"The page needs a network. It asked for {', '.join(sorted(outside))}")


@contextmanager
def served(folder: Path, *arguments: str | int) -> Iterator[str]:
    """Run `rlcamp lab` or `rlcamp slides` in `folder`, and yield its address, with the token."""
    command = [sys.executable, "-m", "rlcamp", *map(str, arguments), "--no-browser", "--port=0"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        log = Path(home, "log")
        env = os.environ | {"JUPYTER_CONFIG_DIR": home, "JUPYTER_RUNTIME_DIR": home}
        with (
            log.open("wb") as output,
            subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            ) as server,
        ):
            try:
                deadline, address = time.monotonic() + PATIENCE, r"(http://127\S+token=\w+)\s"
                while not (match := re.search(address, text := log.read_text(errors="replace"))):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RlcampError(f"JupyterLab did not start:\n{text[-2000:]}")
                    time.sleep(0.1)
                yield match[1]
            finally:
                server.terminate()
