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
    upstream: Upstream
    expected_errors: set = field(default_factory=set)
    """The statuses and network errors that a test means to cause. Chromium reports each on the console."""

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

    async def open_turn(self, text=None):
        """Opens the newest card, or the one with this text, and returns it."""
        card = self.page.locator(".turn", has_text=text).first
        await card.locator("summary").press("Enter")
        await card.locator(".story").wait_for()
        return card

    async def lists(self, answers):
        """The list has the turns of these responses, in this order."""
        ids = [answer.headers["x-mesh-id"] for answer in answers]
        await expect(self.page.locator(".turn")).to_have_count(len(ids))
        for index, turn_id in enumerate(ids):
            await expect(self.page.locator(".turn").nth(index)).to_have_attribute("data-id", turn_id)

    async def enter_key(self, key):
        await self.page.locator("#key-input").fill(key)
        await self.page.keyboard.press("Enter")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest_asyncio.fixture(loop_scope="module")
async def dashboard(browser, tmp_path):
    """Starts a gateway and a page. Every test also fails on a console error, which is how Chromium
    reports a breach of the content security policy, and on a URL that is foreign or holds a key."""
    problems = []

    def watch(board):
        def on_console(message):
            meant = any(str(error) in message.text for error in board.expected_errors)
            if message.type == "error" and not meant:
                problems.append(message.text)

        def on_request(request):
            if not request.url.startswith(f"{board.url}/") or "-key" in request.url:
                problems.append(request.url)

        board.page.on("console", on_console)
        board.page.on("request", on_request)
        board.page.on("pageerror", lambda error: problems.append(error.stack))

    async with contextlib.AsyncExitStack() as stack:

        async def start(scripts, *, screen=None, keep_text="never", **sections):
            sections.setdefault(
                "journal", {"url": f"sqlite:///{tmp_path}/journal.db", "keep_text": keep_text}
            )
            enter = stack.enter_async_context
            upstream = await enter(Upstream(scripts).listening())
            url, gateway = await enter(on_socket(settings_for(upstream, **sections)))
            client = await enter(httpx.AsyncClient(base_url=url, timeout=None, trust_env=False))
            context = await enter(await browser.new_context(**screen or {}))
            board = Dashboard(await context.new_page(), url, gateway, client, upstream)
            watch(board)
            return board

        yield start
    if problems:
        pytest.fail("\n".join(problems))
