"""Keys, verdicts, and text from outside in every place that the page shows it."""

import asyncio
import time

import pytest
from playwright.async_api import expect

from tests.support.gateway import AFTER_TOOL, SHELL
from tests.support.scripts import calls, says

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
    board.expected_errors = {401}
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
    await board.lists([own])
    assert await page.evaluate("Object.values(sessionStorage)") == ["user-key"]
    assert await page.context.storage_state() == {"cookies": [], "origins": []}

    await page.get_by_role("button", name="Change key").click()
    await page.get_by_role("button", name="Forget key").click()
    await board.shows("#connection", "Key needed")
    await expect(page.locator(".turn")).to_have_count(0)


async def test_a_change_or_loss_of_key_takes_the_last_keys_turns_away(dashboard):
    board = await dashboard(SPLIT, **KEYED)
    board.expected_errors = {401}
    own, other = await board.ask("user-key"), await board.ask("other-key")
    await board.open(state="Key needed")
    await board.enter_key("admin-key")
    await board.lists([other, own])
    await board.page.get_by_role("button", name="Admin key").click()
    await board.enter_key("user-key")
    await board.lists([own])

    await board.page.evaluate("sessionStorage.setItem('meshgate-key', 'withdrawn')")
    await board.shows("#connection", "Key needed")
    await board.lists([])


async def test_a_verdict_asks_for_an_admin_key_and_ships_the_picked_answer(dashboard):
    board = await dashboard(SPLIT, **CAREFUL)
    await board.open()
    page = board.page
    caller = asyncio.create_task(board.ask(model="careful"))
    await board.shows(".review .text", ["What is the capital of Australia?", "Canberra", "Sydney", "Perth"])
    await expect(page).to_have_title("(1) meshgate")

    await page.get_by_label("A note to keep").fill("Checked the atlas")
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
    await board.shows(".review .outcome", "Shipped the answer of s2.")
    await expect(page.locator(".review .outcome")).to_be_focused()
    await expect(await board.open_turn()).to_contain_text("Checked the atlas")
    await board.shows(".why", "Shipped because a reviewer picked the answer of s2.")


async def test_a_review_shows_the_tool_results_before_it_and_marks_an_answer_that_was_cut_off(dashboard):
    board = await dashboard(
        {"big": calls(("shell", {"command": "rm -rf build/"})), "s1": says("First", finish_reason="length")},
        **CAREFUL,
    )
    await board.open()
    caller = asyncio.create_task(board.ask(model="careful", messages=AFTER_TOOL, tools=[SHELL]))
    await board.shows(".conversation .speaker", ["User", "Tool call", "Tool result"])
    await board.shows(".conversation .text", ["List the files.", "shell({})", "notes.txt"])
    await board.shows(".answer code", 'shell({"command": "rm -rf build/"})')
    await expect(board.page.locator(".answer", has_text="Cut off").locator(".name")).to_have_text("s1")
    caller.cancel()


async def test_on_a_touch_screen_a_closed_review_moves_no_other_under_the_finger(dashboard):
    board = await dashboard(SPLIT, screen=PHONE, **CAREFUL)
    await board.page.add_init_script("sessionStorage.setItem('meshgate-key', 'admin-key')")
    await board.page.clock.install()
    await board.open()
    page, cards, callers = board.page, board.page.locator(".review"), []
    for count in (1, 2, 3):
        callers.append(asyncio.create_task(board.ask(model="careful")))
        await expect(cards).to_have_count(count)
    aimed_at = cards.nth(1).get_by_role("button", name="Ship this answer, by s1")
    await aimed_at.tap(trial=True)
    # Browsers differ in whether they make up for a change above the screen, so none may be needed.
    await page.evaluate("document.body.style.overflowAnchor = 'none'")
    place = await aimed_at.bounding_box()

    callers[0].cancel()
    await expect(cards.first).to_contain_text("No longer waiting")
    await page.clock.fast_forward(5000)
    callers.append(asyncio.create_task(board.ask(model="careful")))
    await expect(cards).to_have_count(4)
    assert await aimed_at.bounding_box() == place
    await page.touchscreen.tap(place["x"] + 10, place["y"] + 10)
    assert (await callers[1]).json()["choices"][0]["message"]["content"] == "Sydney"

    await board.shows("#reviews-count", "2 turns waiting for a verdict")
    await page.get_by_role("button", name="Clear closed").tap()
    await expect(cards).to_have_count(2)
    assert [caller.cancel() for caller in callers[2:]] == [True, True]


async def test_with_eight_tabs_open_each_shows_a_review_and_can_give_its_verdict(dashboard):
    board = await dashboard(SPLIT, **CAREFUL)
    tabs = [board.page, *[await board.page.context.new_page() for _ in range(7)]]
    for tab in tabs:
        await tab.goto(board.url)
    caller = asyncio.create_task(board.ask(model="careful"))
    for tab in tabs:
        await expect(tab.locator("#reviews-count")).to_have_text("1 turn waiting for a verdict")
    await board.page.get_by_role("button", name="Reject all").click()
    await board.enter_key("admin-key")
    assert (await caller).status_code == 422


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
    await board.shows(".review .outcome", ["Rejected: nothing was shipped.", ""])
    assert await cards.last.bounding_box() == place
    await expect(page.locator(".turn")).to_contain_text("a reviewer rejected every answer")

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
    await asyncio.gather(*(board.ask() for _ in range(8)))
    await expect(board.page.locator(".turn")).to_have_count(8)
    summary = (await board.open_turn()).locator("summary")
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
