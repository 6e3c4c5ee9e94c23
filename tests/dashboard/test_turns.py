"""What the page shows of turns, and how it behaves under a flood or a broken connection."""

import asyncio
import json

import pytest
from msgspec import structs
from playwright.async_api import expect

from tests.deploy.rig import free_port
from tests.support.gateway import AFTER_TOOL, SHELL
from tests.support.scripts import RESET, calls, errors, hangs, says, streams, writes

pytestmark = pytest.mark.asyncio(loop_scope="module")

HELD = {"big": writes("Canberra", 0.2, 0.5), "s1": says("Sydney"), "s2": says("It is Sydney.")}
ALONE = {"big": says("Canberra")}
NO_JOURNAL = {"url": "off"}


async def flood(board, turns):
    """Posts copies of one real result at a stroke, as m-0, m-1 and so on."""
    turn_id = (await board.ask()).headers["x-mesh-id"]
    result = await board.gateway.board.result(turn_id)
    for new_id in (f"m-{n}" for n in range(turns)):
        copy = structs.replace(result, id=new_id, json=result.json.replace(turn_id.encode(), new_id.encode()))
        board.gateway.board.results.add(copy, asyncio.get_running_loop().time())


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
        ({"mesh": {"synthesis": "always", "wait_for_all": True}}, "big wrote it from the workers"),
        ({"messages": AFTER_TOOL}, "strongest healthy worker alone, here big"),
        ({"model": "big3"}, "the caller asked big3 by name, with no vote"),
    ]
    for body, _ in cases:
        await board.ask(**body)
    await expect(board.page.locator(".turn")).to_have_count(len(cases))
    await board.page.locator(".turn").evaluate_all("(cards) => cards.forEach((card) => (card.open = true))")
    await expect(board.page.locator(".why")).to_contain_text([sentence for _, sentence in reversed(cases)])

    weighted = board.page.locator(".turn", has_text="Weighted mean")
    await expect(weighted.locator(".answer .text")).to_have_text(["20", "10", "10", "40"])
    await expect(weighted).not_to_contain_text("Winner")


async def test_a_tool_call_that_the_gate_let_through_shows_no_hold(dashboard):
    command = ("shell", {"command": "ls"})
    board = await dashboard({"big": hangs(), "s1": calls(command), "s2": calls(command, after=0.2)})
    await board.open()
    await board.ask(tools=[SHELL])
    card = await board.open_turn()
    await board.shows(".reply .said", 'shell({"command": "ls"})')
    await expect(card.locator(".why")).to_contain_text("both voters agreed")
    await expect(card.locator(".lane .fate")).to_contain_text(["Cancelled", "Winner", "Agrees"])
    await expect(card).not_to_contain_text("held", ignore_case=True)


async def test_a_degraded_turn_says_so(dashboard):
    board = await dashboard({"big": hangs(), "s1": says("Sydney"), "s2": says("Sydney")})
    await board.open()
    await board.ask(mesh={"strong_patience": 0.5})
    card = await board.open_turn()
    await expect(card.locator(".chip").first).to_have_text("Degraded")
    await expect(card.locator(".why")).to_contain_text("then gave up on the strong one")
    await expect(card.locator(".remark")).to_contain_text("no big worker backs this one")


async def test_a_judge_second_looks_and_learnt_trust_are_put_in_words(dashboard):
    board = await dashboard(HELD, journal=NO_JOURNAL)
    result = await board.gateway.board.result((await board.ask()).headers["x-mesh-id"])
    told = {"decision": "trusted", "agreement": "judge", "judge": "s2", "second_looks": 2, "p_correct": 0.934}
    changed = json.dumps(json.loads(result.json) | told | {"id": "m-told"}).encode()
    copy = structs.replace(result, id="m-told", json=changed)
    board.gateway.board.results.add(copy, asyncio.get_running_loop().time())
    await board.open()
    card = await board.open_turn("93% likely right")
    await expect(card.locator(".why")).to_contain_text("taught the mesh to trust its backers most, 1 of 3")
    remarks = [
        "The judge, s2, settled which answers agree.",
        "The most trusted worker was asked again 2 times.",
    ]
    await board.shows(".remark", remarks)


async def test_a_broken_relay_and_a_refusal_give_their_own_reasons(dashboard):
    board = await dashboard({"big": streams("The capital", 0.3, RESET), "s1": says("A"), "s2": says("B")})
    await board.open()
    await board.ask(stream=True)
    await board.shows(".reply .said", "The turn failed because the reply that was being streamed broke off.")
    board.upstream.scripts["s1"] = errors(400, "top_k must be positive")
    await board.ask(model="s1")
    await expect(await board.open_turn("Refused")).to_contain_text("top_k must be positive")


async def test_a_failed_turn_says_what_each_worker_did(dashboard):
    board = await dashboard({"big": errors(500), "s1": says("")})
    board.expected_errors = {502}
    await board.open()
    await board.send("Anyone?")
    await board.shows(".why", "Nothing shipped because no worker gave a usable answer.")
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
    await board.shows(".reply .said", "Nothing shipped because the caller left.")
    await board.shows("#try-note", "Cancelled.")


async def test_a_flood_keeps_the_newest_turns_and_says_for_a_while_that_some_are_left_out(dashboard):
    board = await dashboard(ALONE, journal=NO_JOURNAL)
    await board.page.clock.install()
    await board.open()
    await flood(board, 3000)
    await expect(board.page.locator(".turn").first).to_have_attribute("data-id", "m-2999")
    await expect(board.page.locator(".turn")).to_have_count(100)
    await expect(board.page.locator("#feed-notice")).to_contain_text("some are left out")
    await board.page.clock.fast_forward(10_000)
    await board.shows("#feed-notice", "")


async def test_the_list_stands_still_while_it_is_read_or_paused(dashboard):
    board = await dashboard(ALONE)
    await board.open()
    page = board.page
    await board.ask()
    await board.open_turn()
    place = await page.locator(".answer").bounding_box()
    await flood(board, 2)
    await board.shows("#feed-new", "Show 3 new turns")
    assert await page.locator(".answer").bounding_box() == place
    await page.locator("#feed-new").press("Enter")
    await expect(page.locator(".turn")).to_have_count(4)

    await page.get_by_role("button", name="Pause").click()
    await board.ask()
    await board.shows("#feed-new", "Show 1 new turn")
    await page.get_by_role("button", name="Resume").click()
    await expect(page.locator(".turn")).to_have_count(5)


async def test_after_an_outage_its_notices_clear_and_its_turns_are_shown(dashboard):
    board = await dashboard(ALONE)
    board.expected_errors = {"ERR_INTERNET_DISCONNECTED"}
    await board.open()
    await board.page.context.set_offline(True)
    await board.shows("#connection", "Reconnecting…")
    await board.shows("#reviews-count", "Not known while the page is not connected.")
    await board.send("Anyone?")
    await board.shows("#try-note", "The gateway cannot be reached.")
    meanwhile = await board.ask()
    await board.page.context.set_offline(False)
    await board.shows("#try-note", "The gateway is back. Send the prompt again.")
    await board.lists([meanwhile])


async def test_an_upstream_that_is_down_at_start_is_listed(dashboard):
    board = await dashboard(ALONE, upstreams=[{"base_url": f"http://127.0.0.1:{free_port()}/v1"}])
    await board.open()
    await expect(board.page.locator(".awaited")).to_contain_text("unreachable")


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
