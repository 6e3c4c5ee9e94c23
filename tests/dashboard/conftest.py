import contextlib
from dataclasses import dataclass, field

import httpx
import pytest
import pytest_asyncio
from playwright.async_api import Page, expect

from app.engine.gateway import Gateway
from tests.dashboard.browser import chromium
from tests.support.gateway import CHAT, QUESTION, on_socket, settings_for
from tests.support.upstream import Upstream

# Only there to end a failing test, so it is long enough for a busy machine.
expect.set_options(timeout=20_000)


@dataclass
class Dashboard:
    page: Page
    url: str
    gateway: Gateway
    client: httpx.AsyncClient
    refusals: set = field(default_factory=set)
    """The error statuses that a test means to cause. Chromium reports each one on the console."""

    async def open(self, path="/", state="Live"):
        await self.page.goto(self.url + path)
        await self.shows("#connection", state)

    async def shows(self, selector, text):
        await expect(self.page.locator(selector)).to_have_text(text)

    async def ask(self, key=None, **body):
        """A turn from another caller than the page."""
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return await self.client.post(
            CHAT, json={"model": "mesh", "messages": QUESTION} | body, headers=headers
        )

    async def send(self, prompt, mesh="mesh"):
        await self.page.get_by_label("Mesh to ask").select_option(mesh)
        await self.page.get_by_role("textbox", name="Prompt").fill(prompt)
        await self.page.keyboard.press("Enter")

    async def enter_key(self, key):
        await self.page.locator("#key-input").fill(key)
        await self.page.keyboard.press("Enter")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest_asyncio.fixture(loop_scope="module")
async def dashboard(browser):
    """Starts a gateway and a page. Every test also fails on a console error, which is how Chromium
    reports a breach of the content security policy, and on a request to another origin."""
    problems = []

    def watch(board):
        def on_console(message):
            meant = any(f"status of {status} " in message.text for status in board.refusals)
            if message.type == "error" and not meant:
                problems.append(message.text)

        def on_request(request):
            if not request.url.startswith(f"{board.url}/") or "?" in request.url:
                problems.append(request.url)

        board.page.on("console", on_console)
        board.page.on("request", on_request)
        board.page.on("pageerror", lambda error: problems.append(error.stack))

    async with contextlib.AsyncExitStack() as stack:

        async def start(scripts, *, screen=None, **sections):
            enter = stack.enter_async_context
            upstream = await enter(Upstream(scripts).listening())
            url, gateway = await enter(on_socket(settings_for(upstream, **sections)))
            client = await enter(httpx.AsyncClient(base_url=url, timeout=None, trust_env=False))
            context = await enter(await browser.new_context(**screen or {}))
            board = Dashboard(await context.new_page(), url, gateway, client)
            watch(board)
            return board

        yield start
    if problems:
        pytest.fail("\n".join(problems))
