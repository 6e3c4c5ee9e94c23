"""What the page shows of turns, and how it behaves under a busy or broken stream."""

import json

import pytest
from msgspec import structs
from playwright.async_api import expect

from tests.support.gateway import AFTER_TOOL, SHELL
from tests.support.scripts import calls, errors, hangs, says, writes

pytestmark = pytest.mark.asyncio(loop_scope="module")

HELD = {"big": writes("Canberra", 0.2, 0.5), "s1": says("Sydney"), "s2": says("It is Sydney.")}
ALONE = {"big": says("Canberra")}


async def announce(board, ids):
    """Posts copies of one real result at a stroke, faster than any reader could take them."""
    turn_id = (await board.ask()).headers["x-mesh-id"]
    result = await board.gateway.board.result(turn_id)
    for new_id in ids:
        copy = structs.replace(result, json=result.json.replace(turn_id.encode(), new_id.encode()))
        board.gateway.board.results.announce(copy)


async def test_a_prompt_shows_its_timeline_with_the_hold_and_the_winner(dashboard):
    board = await dashboard(HELD)
    await board.open()
    page = board.page
    await expect(page.get_by_text("No turns yet")).to_be_visible()
    async with page.expect_response("**/v1/chat/completions") as asked:
        await board.send("What is the capital of Australia?")
    mesh = (await (await asked.value).json())["mesh"]

    await board.shows(".answer .text", ["Canberra", "Sydney", "It is Sydney."])
    await board.shows(".turn h3", "What is the capital of Australia?")
    await board.shows(".lane .name", ["big", "s1", "s2", "Gate"])
    await expect(page.locator(".lane .fate")).to_contain_text(["Winner", "Differs", "Differs", "Held"])
    await expect(page.locator(".why")).to_contain_text(
        "Shipped because the strong worker outranks the 2 voters against it; the gate held the small workers"
    )
    track, big = await page.locator(".winner .track").bounding_box(), mesh["workers"][0]
    spans = {".band": mesh["held_ms"], ".writing": [big["first_token_ms"], big["latency_ms"]]}
    for part, times in spans.items():
        box = await page.locator(f".winner {part}").bounding_box()
        drawn = [(x - track["x"]) / track["width"] for x in (box["x"], box["x"] + box["width"])]
        assert drawn == pytest.approx([ms / big["latency_ms"] for ms in times], abs=0.02)

    await board.shows(".histogram b", ["0", "0", "0", "0", "1"])
    await board.shows(".workers .record", ["33%", "67%", "67%"])
    await expect(page.locator(".turn")).to_have_count(1)


async def test_each_way_to_decide_has_its_own_sentence(dashboard):
    board = await dashboard({"big": says("10"), "big2": says("10"), "big3": says("40")})
    await board.open()
    cases = [
        ({"mesh": {"wait_for_all": True}}, "it won the vote, backed by 2 of 3 voters"),
        ({"mesh": {"strategy": "weighted"}}, "it is the mean of the workers' numbers"),
        ({"mesh": {"strategy": "confidence"}}, "was the most confident"),
        ({"mesh": {"strategy": "first_done"}}, "was the first with a usable answer"),
        ({"mesh": {"synthesis": "always", "wait_for_all": True}}, "big wrote one answer from them"),
        ({"messages": AFTER_TOOL}, "strongest healthy worker alone, here big"),
        ({"model": "big3"}, "the caller asked big3 by name, with no vote"),
    ]
    for body, _ in cases:
        await board.ask(**body)
    await expect(board.page.locator(".why")).to_contain_text([sentence for _, sentence in reversed(cases)])

    weighted = board.page.locator(".turn", has_text="Weighted mean")
    await weighted.get_by_text("Compare answers").press("Enter")
    await expect(weighted.locator(".text")).to_have_text(["20", "10", "10", "40"])


async def test_an_expired_gate_and_a_tool_call_are_shown_as_such(dashboard):
    call = calls(("shell", {"command": "ls"}))
    board = await dashboard({"big": hangs(), "s1": call, "s2": call})
    await board.open()
    await board.ask(tools=[SHELL], mesh={"tool_turns": "strong", "strong_patience": 0.5, "quorum": 2})
    await board.shows(".turn h3", 'shell({"command": "ls"})')
    await expect(board.page.locator(".why")).to_contain_text("both voters agreed")
    await expect(board.page.locator(".lane").first).to_contain_text("Cancelled")


async def test_a_failed_turn_says_what_each_worker_did(dashboard):
    board = await dashboard({"big": errors(500), "s1": says("")})
    board.refusals = {502}
    await board.open()
    await board.send("Anyone?")
    await board.shows(".why", "Nothing shipped because no worker gave a whole, usable answer.")
    await board.shows(".lane .said", ["server error", "empty reply"])
    await expect(board.page.locator("#try-note")).to_contain_text("No worker gave a usable answer")


async def test_a_worker_that_keeps_failing_is_shown_as_down(dashboard):
    board = await dashboard({"big": errors(500), "s1": says("Sydney")})
    for _ in range(5):
        await board.ask()
    await board.open()
    await expect(board.page.locator(".workers .fate")).to_contain_text(["Down", "Up"])


async def test_cancelling_a_prompt_ends_its_turn(dashboard):
    board = await dashboard({"big": hangs()})
    await board.open()
    await board.send("Anyone?")
    await board.shows("#in-flight", "1 turn in flight")
    await board.page.get_by_role("button", name="Cancel").click()
    await board.shows(".why", "Nothing shipped because the caller left.")
    await board.shows("#try-note", "Cancelled.")


async def test_a_flood_keeps_the_newest_turns_and_reports_those_missed(dashboard):
    board = await dashboard(ALONE)
    await board.open()
    await announce(board, [f"m-{n}" for n in range(3000)])
    await board.shows(".turn .facts code", [f"m-{n}" for n in range(2999, 2969, -1)])
    await expect(board.page.locator("#feed-gaps")).to_contain_text("this page fell behind")


async def test_the_list_stands_still_while_it_is_read_or_paused(dashboard):
    board = await dashboard(ALONE)
    await board.open()
    page = board.page
    await board.ask()
    await page.get_by_text("Show answer").press("Enter")
    await board.shows(".answer .text", "Canberra")
    place = await page.locator(".answer").bounding_box()
    await announce(board, ["m-a", "m-b"])
    await board.shows("#feed-new", "Show 3 new turns")
    assert await page.locator(".answer").bounding_box() == place
    await page.locator("#feed-new").press("Enter")
    await expect(page.locator(".turn")).to_have_count(4)

    await page.get_by_role("button", name="Pause").click()
    await board.ask()
    await board.shows("#feed-new", "Show 1 new turn")
    await page.get_by_role("button", name="Resume").click()
    await expect(page.locator(".turn")).to_have_count(5)


async def test_the_stream_comes_back_by_itself(dashboard):
    board = await dashboard(ALONE)
    await board.open()
    board.gateway.board.results.close()
    await board.shows("#feed-gaps", "Turns decided while disconnected are not shown.")
    await board.shows("#connection", "Live")
    await board.ask()
    await board.shows(".turn h3", "Canberra")


async def test_events_are_read_alike_wherever_the_stream_is_cut(dashboard):
    board = await dashboard(ALONE)
    await board.open()
    turn = {"text": "one\u2028data: two\n\n"}
    stream = (
        f': hi\n\nevent: missed\ndata: {{"missed":2}}\n\ndata: {json.dumps(turn, ensure_ascii=False)}\n\n'
    )
    readings = await board.page.evaluate(
        """async (stream) => {
          const { eventParser } = await import("./static/js/sse.js");
          return [...stream].map((_, at) => [stream.slice(0, at), stream.slice(at)].flatMap(eventParser()));
        }""",
        stream,
    )
    events = [{"name": "missed", "data": {"missed": 2}}, {"name": "turn", "data": turn}]
    assert readings == [events] * len(stream)


async def test_it_works_under_a_path_prefix(dashboard):
    board = await dashboard(ALONE)
    paths = []

    async def strip_prefix(route):
        paths.append(route.request.url.removeprefix(board.url))
        await route.continue_(url=route.request.url.replace("/team/llm/", "/"))

    await board.page.route("**/*", strip_prefix)
    await board.open("/team/llm/")
    await board.shows("#base-url", f"{board.url}/team/llm/v1")
    await board.send("Where?")
    await board.shows(".answer .text", "Canberra")
    assert [path for path in paths if not path.startswith("/team/llm/")] == []
