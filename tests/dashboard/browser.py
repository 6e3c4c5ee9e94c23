"""Chromium, kept off the network except for the pages that it is sent to."""

import contextlib

from playwright.async_api import async_playwright

from tests.support.programs import require

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.asynccontextmanager
async def chromium():
    program = require("chromium", "chromium-browser", "google-chrome")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser,
    ):
        yield browser
