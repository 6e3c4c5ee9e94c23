"""The main path in a second engine, with a finger."""

import asyncio

import httpx

from tests.dashboard.firefox import firefox
from tests.support.gateway import CHAT, QUESTION
from tests.support.scripts import says


async def test_history_feedback_and_a_review_work_in_firefox(serve, stack, tmp_path):
    tab = await stack.enter_async_context(firefox(tmp_path))
    url, _ = await serve(
        {"big": says("It is Canberra."), "s1": says("It is Sydney.")},
        server={"admin_keys": ["admin-key"], "result_ttl": 0.01},
        journal={"url": f"sqlite:///{tmp_path}/journal.db", "keep_text": "all"},
        meshes={"careful": {"safety_critical": True, "review_timeout": 600}},
    )
    client = await stack.enter_async_context(httpx.AsyncClient(base_url=url, timeout=None, trust_env=False))
    await client.post(CHAT, json={"model": "mesh", "messages": QUESTION})
    await tab.goto(url)
    await tab.evaluate("sessionStorage.setItem('meshgate-key', 'admin-key')")
    await tab.goto(f"{url}/?flagged=true")

    await tab.shows(".turn h3", ["What is the capital of Australia?"])
    await tab.tap(".turn summary")
    await tab.shows("mark", ["Canberra", "Sydney"])
    await tab.tap(".answer button")
    await tab.shows(".feedback .note", ["Feedback saved: big was right. The mesh learns from it."])

    caller = asyncio.create_task(client.post(CHAT, json={"model": "careful", "messages": QUESTION}))
    await tab.tap(".review .answer:last-child button:enabled")
    await tab.shows(".review .outcome", ["Shipped the answer of s1."])
    assert (await caller).json()["choices"][0]["message"]["content"] == "It is Sydney."
    assert await tab.evaluate("document.documentElement.scrollWidth") <= 390
    assert tab.errors == []
