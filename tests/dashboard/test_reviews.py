"""Keys, verdicts, and text from outside in every place that the page shows it."""

import asyncio
import time

import pytest
from playwright.async_api import expect

from tests.support.scripts import says

pytestmark = pytest.mark.asyncio(loop_scope="module")

SPLIT = {"big": says("Canberra"), "s1": says("Sydney"), "s2": says("Perth")}
CAREFUL = {
    "server": {"admin_keys": ["admin-key"]},
    "meshes": {"careful": {"safety_critical": True, "review_timeout": 600}},
}
KEYED = CAREFUL | {"server": {"api_keys": ["user-key", "other-key"], "admin_keys": ["admin-key"]}}
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}


async def test_a_key_is_asked_for_checked_and_kept_for_the_tab_alone(dashboard):
    board = await dashboard(SPLIT, **KEYED)
    board.refusals = {401}
    await board.open(state="Key needed")
    page = board.page
    await board.enter_key("clé")
    await board.shows("#key-error", "A key is printable ASCII without spaces.")
    await board.enter_key("wrong")
    await board.shows("#key-error", "The gateway does not know that key.")
    await board.enter_key(" user-key ")
    await board.shows("#connection", "Live")

    await board.open()
    await board.ask("other-key")
    own = await board.ask("user-key")
    await board.shows(".turn .facts code", [own.headers["x-mesh-id"]])
    assert await page.evaluate("Object.values(sessionStorage)") == ["user-key"]
    assert await page.context.storage_state() == {"cookies": [], "origins": []}

    await page.get_by_role("button", name="Change key").click()
    await page.get_by_role("button", name="Forget key").click()
    await board.shows("#connection", "Key needed")
    await expect(page.locator(".turn")).to_have_count(0)


async def test_a_verdict_asks_for_an_admin_key_and_ships_the_picked_answer(dashboard):
    board = await dashboard(SPLIT, **CAREFUL)
    await board.open()
    page = board.page
    caller = asyncio.create_task(board.ask(model="careful"))
    await board.shows(".review .text", ["What is the capital of Australia?", "Canberra", "Sydney", "Perth"])
    await expect(page).to_have_title("(1) meshgate")

    await page.get_by_role("button", name="Ship this answer, by big").press("Enter")
    await page.locator("#key-input").fill("half a k")
    await page.get_by_role("button", name="Not now").press("Enter")
    # The browser tells the page of a closed dialog a frame later, and only then is the verdict abandoned.
    await expect(page.locator("#key-input")).to_have_value("")
    await page.get_by_role("button", name="Ship this answer, by s2").press("Enter")
    await board.enter_key("user-key")
    await board.shows("#key-error", "That is not an admin key.")
    await board.enter_key("admin-key")

    assert (await caller).json()["choices"][0]["message"]["content"] == "Perth"
    await board.shows(".review .note", "Shipped the answer of s2.")
    await expect(page.locator(".review .note")).to_be_focused()
    await board.shows(".why", "Shipped because a reviewer picked the answer of s2.")


async def test_a_rejection_fails_the_turn_and_leaves_the_next_review_in_place(dashboard):
    board = await dashboard(SPLIT, **CAREFUL)
    await board.open()
    page, cards = board.page, board.page.locator(".review")
    first = asyncio.create_task(board.ask(model="careful"))
    await expect(cards).to_have_count(1)
    second = asyncio.create_task(board.ask(model="careful"))
    await expect(cards).to_have_count(2)
    place = await cards.last.bounding_box()

    await cards.first.get_by_role("button", name="Reject all").click()
    await board.enter_key("admin-key")
    assert (await first).json()["error"]["code"] == "review_required"
    await board.shows("#reviews-count", "1 turn waiting for a verdict")
    await board.shows(".review .note", ["Rejected: nothing was shipped.", ""])
    assert await cards.last.bounding_box() == place

    second.cancel()
    await expect(cards.last).to_contain_text("No longer waiting")
    await expect(page.locator(".review button:enabled")).to_have_count(0)


async def test_time_left_goes_by_the_gateways_clock(dashboard):
    board = await dashboard(SPLIT, **CAREFUL)
    await board.page.clock.set_fixed_time(time.time() + 3600)
    await board.open()
    await board.send("Where?", "careful")
    await expect(board.page.get_by_role("timer")).to_contain_text("left")
    minutes, _ = (await board.page.get_by_role("timer").inner_text()).split(":")
    assert minutes in ("9", "10")


async def test_a_new_review_does_not_move_the_turn_being_read(dashboard):
    board = await dashboard(SPLIT, **CAREFUL)
    await board.open()
    for _ in range(4):
        await board.ask()
    await expect(board.page.locator(".turn")).to_have_count(4)
    summary = board.page.get_by_text("Compare answers").first
    await summary.press("Enter")
    before = await summary.bounding_box()
    caller = asyncio.create_task(board.ask(model="careful"))
    await expect(board.page.locator(".review")).to_have_count(1)
    assert await summary.bounding_box() == pytest.approx(before, abs=1)
    caller.cancel()


async def test_markup_in_answers_names_and_questions_stays_text(dashboard):
    name, markup = "<u>s1</u>", '<img src=x onerror="document.title=1"><script>alert(1)</script> &amp;'
    board = await dashboard({"big": says(markup), name: says("<u>no</u>")}, **CAREFUL)
    await board.open()
    await board.send(markup)
    await board.shows(".turn .text", [markup, "<u>no</u>"])
    await board.shows(".turn h3", markup)
    await board.send(markup, "careful")
    await board.shows(".review .text", [markup, markup, "<u>no</u>"])
    for place in (".lane:not(.gate)", ".turn .answer", ".review", ".workers"):
        await board.shows(f"{place} .name", ["big", name])
    await expect(board.page.locator(".columns :is(img, script, u)")).to_have_count(0)


async def test_nothing_overflows_a_phone(dashboard):
    word = "x" * 300
    board = await dashboard(
        {f"big{word}": says(word), f"s{word}": says("Sydney")},
        screen=PHONE,
        **CAREFUL | {"meshes": {word: CAREFUL["meshes"]["careful"]}},
    )
    await board.open()
    await board.send(word)
    await expect(board.page.locator(".turn .answer")).to_have_count(2)
    await board.send(word, word)
    await board.page.get_by_role("button", name="Reject all").tap()
    await expect(board.page.get_by_role("dialog")).to_be_visible()
    assert await board.page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize("path", ["/", "/static/index.html", "/static/js/main.js"])
async def test_every_file_comes_with_the_strict_policy(dashboard, path):
    headers = (await (await dashboard(SPLIT, **KEYED)).client.get(path)).raise_for_status().headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-cache"
