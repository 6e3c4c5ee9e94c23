"""Photographs the dashboard over scripted workers: `python -m tests.dashboard.screenshots FOLDER`."""

import asyncio
import sys
import tempfile
from pathlib import Path

import httpx
from playwright.async_api import expect

from tests.dashboard.browser import chromium
from tests.support.gateway import CHAT, SHELL, on_socket, settings_for
from tests.support.scripts import calls, errors, hangs, writes
from tests.support.upstream import Upstream

WORKERS = {"qwen3-32b": 32, "llama3.2-3b": 3, "gemma3-4b": 4}
TIMES = [(0.9, 2.4), (0.15, 0.6), (0.25, 0.9)]
KEY = "only-for-this-scene"
PRICES = {"qwen3-32b": {"input": 30, "output": 90}}
HELD = "A coat costs $80 after a 20% discount. What did it cost before?"
CODE = "Write a Python function that gives the last n lines of a text."
TICKET = "Label this ticket: I was charged twice for my order, please fix it today."
CLEAN = "The build fails. Clean up and try again."
_TAIL = "```python\ndef tail(text, n):\n    lines = text.splitlines()\n    return lines[%s]\n```"
_LABEL = '{"category": "%s", "urgent": %s}'
# For each question, what each worker says or does.
TURNS = {
    "What is 12 × 12?": ["144", "144", "144"],
    "Who wrote Middlemarch?": ["George Eliot", "Jane Austen", "George Eliot"],
    "Which port does HTTPS use?": ["443", "443", "443"],
    "Is anyone there?": [errors(500, after=0.4), errors(429, after=0.1), writes(" ", 0.2, 0.5)],
    CODE: [_TAIL % "-n:", _TAIL % "-n:", _TAIL % ":n"],
    TICKET: [_LABEL % ("billing", "true"), _LABEL % ("refund", "true"), _LABEL % ("billing", "true")],
    "How many bits are in a kibibyte?": ["A kibibyte has 8192 bits.", "8192", "8192"],
    "Which port does PostgreSQL use?": [hangs(), "PostgreSQL listens on port 5432.", "Port 5432."],
    HELD: [f"It cost ${price}." for price in (100, 96, 96)],
    CLEAN: [calls(("shell", {"command": f"rm -rf {path}"})) for path in ("build/cache", "build/", "build/")],
}
AGENT_STEP = [
    {"role": "user", "content": CLEAN},
    {
        "role": "assistant",
        "tool_calls": [{"function": {"name": "shell", "arguments": '{"command": "make"}'}}],
    },
    {"role": "tool", "content": "error: stale lock in build/cache\nmake: *** [all] Error 1"},
]
SCREENS = {
    "light": {"viewport": {"width": 1280, "height": 960}, "device_scale_factor": 1.4},
    "dark": {"viewport": {"width": 1280, "height": 900}, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
}


def worker(index):
    def script(body):
        reply = TURNS.get(body["messages"][0]["content"], ["OK"] * 3)[index]
        return writes(reply, *TIMES[index]) if isinstance(reply, str) else reply

    return script


async def photograph(url, client, pages, folder):
    async def shoot(scene):
        for screen, page in pages.items():
            await page.screenshot(path=folder / f"{scene}-{screen}.png", full_page=screen == "phone")

    def ask(question, **body):
        messages = [{"role": "user", "content": question}]
        return client.post(CHAT, json={"model": "mesh", "messages": messages} | body)

    for page in pages.values():
        await page.goto(url)
        await expect(page.locator("#connection")).to_have_text("Live")
    await shoot("empty")

    *earlier, expired, held, _ = TURNS
    answers = [*await asyncio.gather(*map(ask, earlier)), await ask(expired), await ask(held)]
    for answer in answers[:3]:
        path = f"/v1/mesh/turns/{answer.headers['x-mesh-id']}/feedback"
        right = [worker["name"] for worker in answer.json()["mesh"]["workers"] if worker["agrees"]]
        await client.post(path, json={"right": right}, headers={"authorization": f"Bearer {KEY}"})
    for scene, question in {"turns": HELD, "code": CODE, "fields": TICKET}.items():
        for page in pages.values():
            await expect(page.locator(".turn")).to_have_count(len(answers))
            await expect(page.locator("#in-flight")).to_have_text("0 turns in flight")
            await page.locator(".turn").evaluate_all(
                "(cards) => cards.forEach((card) => (card.open = false))"
            )
            await page.locator("summary", has_text=question).click()
            await page.locator(".turn[open] .story").scroll_into_view_if_needed()
        await shoot(scene)

    paused = asyncio.create_task(ask(CLEAN, model="careful", messages=AGENT_STEP, tools=[SHELL]))
    for page in pages.values():
        await page.get_by_role("button", name="Reject all").click(trial=True)
        await page.evaluate("scrollTo(0, 0)")
    await shoot("review")
    for page in pages.values():
        await page.get_by_role("button", name="Reject all").click()
    await shoot("key")
    paused.cancel()


async def main(folder, scratch):
    async with Upstream({name: worker(index) for index, name in enumerate(WORKERS)}).listening() as upstream:
        settings = settings_for(
            upstream,
            {
                name: {"params_b": size, "context_length": 32768, "price": PRICES.get(name)}
                for name, size in WORKERS.items()
            },
            server={"admin_keys": [KEY]},
            journal={"url": f"sqlite:///{scratch}/journal.db", "keep_text": "all"},
            mesh={"strong_patience": 5, "judge": "off"},
            meshes={"careful": {"safety_critical": True, "review_timeout": 300}},
        )
        async with (
            on_socket(settings) as (url, _),
            httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as client,
            chromium() as browser,
        ):
            pages = {screen: await browser.new_page(**options) for screen, options in SCREENS.items()}
            await photograph(url, client, pages, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1]), scratch))
