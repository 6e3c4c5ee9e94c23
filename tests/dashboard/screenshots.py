"""Photographs the dashboard over scripted workers: `python -m tests.dashboard.screenshots FOLDER`."""

import asyncio
import sys
from pathlib import Path

import httpx
from playwright.async_api import expect

from tests.dashboard.browser import chromium
from tests.support.gateway import CHAT, on_socket, settings_for
from tests.support.scripts import errors, hangs, writes
from tests.support.upstream import Upstream

WORKERS = {"qwen3-32b": 32, "llama3.2-3b": 3, "gemma3-4b": 4}
TIMES = [(0.9, 2.4), (0.15, 0.6), (0.25, 0.9)]
HELD = "What is the capital of Australia?"
PAUSED = "An order placed on 3 March can be returned for 30 days. Is a return on 3 April in time?"
# For each question, what each worker says or does.
TURNS = {
    "What is 12 × 12?": ["144", "144", "144"],
    "Who wrote Middlemarch?": ["George Eliot", "Jane Austen", "George Eliot"],
    "Which metal has the symbol W?": ["Tungsten", "Tin", "Tungsten"],
    "What is the largest planet?": ["Jupiter", "Jupiter", "Saturn"],
    "Which port does HTTPS use?": ["443", "443", "443"],
    "What is the opposite of ascend?": ["Descend", "Climb", "Descend"],
    "Is anyone there?": [errors(500, after=0.4), errors(429, after=0.1), writes(" ", 0.2, 0.5)],
    "How many bits are in a kibibyte?": ["A kibibyte has 8192 bits.", "8192", "8000"],
    "Which port does PostgreSQL use?": [hangs(), "PostgreSQL listens on port 5432.", "Port 5432."],
    HELD: [
        "The capital of Australia is Canberra.",
        "The capital of Australia is Sydney.",
        "Sydney is the capital of Australia.",
    ],
    PAUSED: [
        "No. March has 31 days, so the 30 days end on 2 April.",
        "Yes, 3 April is one month after the order.",
        "Yes. The return is within 30 days.",
    ],
}
SCREENS = {
    "light": {"viewport": {"width": 1280, "height": 840}, "device_scale_factor": 1.4},
    "dark": {"viewport": {"width": 1280, "height": 900}, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
}


def worker(index):
    def script(body):
        reply = TURNS[body["messages"][0]["content"]][index]
        return writes(reply, *TIMES[index]) if isinstance(reply, str) else reply

    return script


async def photograph(url, client, pages, folder):
    async def shoot(scene):
        for screen, page in pages.items():
            await page.screenshot(path=folder / f"{scene}-{screen}.png", full_page=screen == "phone")

    def ask(question, model="mesh"):
        return client.post(CHAT, json={"model": model, "messages": [{"role": "user", "content": question}]})

    for page in pages.values():
        await page.goto(url)
        await expect(page.locator("#connection")).to_have_text("Live")
    await shoot("empty")

    *earlier, expired, held, _ = TURNS
    await asyncio.gather(*map(ask, earlier))
    await ask(expired)
    await ask(held)
    for page in pages.values():
        await expect(page.locator(".turn")).to_have_count(len(TURNS) - 1)
        await expect(page.locator("#spread")).to_contain_text(f"Last {len(TURNS) - 1} turns")
        await expect(page.locator("#in-flight")).to_have_text("0 turns in flight")
        await page.get_by_text("Compare answers").first.click()
    await shoot("turns")

    paused = asyncio.create_task(ask(PAUSED, "careful"))
    for page in pages.values():
        await page.locator(".review").wait_for()
    await shoot("review")
    for page in pages.values():
        await page.get_by_role("button", name="Reject all").click()
    await shoot("key")
    paused.cancel()


async def main(folder):
    async with Upstream({name: worker(index) for index, name in enumerate(WORKERS)}).listening() as upstream:
        settings = settings_for(
            upstream,
            {name: {"params_b": size, "context_length": 32768} for name, size in WORKERS.items()},
            server={"admin_keys": ["only-for-this-scene"]},
            mesh={"strong_patience": 5},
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
    asyncio.run(main(Path(sys.argv[1])))
