"""History from the journal: filters, paging, links, whole answers, feedback and what is learnt from it."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.support.scripts import errors, says

pytestmark = pytest.mark.asyncio(loop_scope="module")

SPLIT = {"big": says("Canberra"), "s1": says("Sydney"), "s2": says("Sydney")}
# So that a page which opens later has only the journal to go by.
FORGETFUL = {"result_ttl": 0.01}


def asked(question):
    return [{"role": "user", "content": question}]


async def stored(board, answer):
    return (await board.client.get(f"/v1/mesh/turns/{answer.headers['x-mesh-id']}")).json()


async def test_history_is_filtered_and_the_filters_survive_a_reload(dashboard, monkeypatch):
    monkeypatch.setenv("SUPPORT", "support-key")
    board = await dashboard(
        dict(SPLIT),
        server=FORGETFUL | {"admin_keys": ["admin-key"]},
        keys=[{"name": "support", "key_env": "SUPPORT"}],
        meshes={"small": {"workers": ["s1", "s2"]}},
    )
    flagged, calm = await board.ask("admin-key"), await board.ask("support-key", model="small")
    board.upstream.scripts["big"] = errors(500)
    degraded = await board.ask("support-key")
    page = board.page
    await page.add_init_script("sessionStorage.setItem('meshgate-key', 'admin-key')")
    await board.open()
    await board.lists([degraded, calm, flagged])

    await page.get_by_label("Filter by mesh").select_option("small")
    await board.lists([calm])
    await page.get_by_label("Flagged").check()
    await expect(page.get_by_text("No turn matches")).to_be_visible()
    await page.get_by_label("Filter by mesh").select_option("")
    await board.lists([degraded, flagged])
    await page.get_by_label("Filter by key").select_option("support")
    await page.reload()
    await board.lists([degraded])
    await page.get_by_label("Filter by key").select_option("")
    await page.get_by_label("Degraded").check()
    await board.lists([degraded])


async def test_older_turns_are_paged_in_and_a_link_to_one_survives_a_reload(dashboard):
    board = await dashboard(SPLIT, server=FORGETFUL, keep_text="all")
    answers = [await board.ask(messages=asked(f"Question {n}?")) for n in range(35)][::-1]
    await board.open()
    page = board.page
    await board.lists(answers[:30])
    await page.get_by_role("button", name="Show older turns").click()
    await board.lists(answers)
    await expect(page.get_by_role("button", name="Show older turns")).to_be_hidden()

    link = (await board.open_turn("Question 1?")).get_by_role("link")
    assert page.url == f"{board.url}/{await link.get_attribute('href')}"
    await page.reload()
    await board.shows(".turn[open] h3", "Question 1?")
    await board.shows(".answer .text", ["Canberra", "Sydney", "Sydney"])

    board.expected_errors = {404}
    await board.open("/#turn=m-none")
    await expect(page.locator("#feed-notice")).to_contain_text("The linked turn is not known")


async def test_a_live_turn_shows_what_was_asked_and_a_past_one_says_how_to_keep_it(dashboard):
    board = await dashboard(SPLIT)
    await board.open()
    await board.ask(
        messages=[
            *asked("4 years old. What dose?"),
            {"role": "assistant", "content": "16 kg?"},
            *asked("Yes"),
        ]
    )
    await board.open_turn()
    await board.shows(".conversation .text", ["4 years old. What dose?", "16 kg?", "Yes"])

    board.gateway.board.results.expire(float("inf"))
    board.expected_errors = {404}
    await board.page.reload()
    await expect(board.page.locator(".story .hint")).to_contain_text('set keep_text = "flagged" or "all"')
    await expect(board.page.locator(".turn")).not_to_contain_text("Canberra")


async def test_with_the_journal_off_live_turns_are_shown_and_filtered(dashboard):
    board = await dashboard(SPLIT, journal={"url": "off"})
    flagged = await board.ask()
    await board.open()
    await board.lists([await board.ask(model="s1"), flagged])
    await board.page.get_by_label("Flagged").check()
    await board.lists([flagged])
    card = await board.open_turn()
    await expect(card.locator(".answer .text")).to_have_text(["Canberra", "Sydney", "Sydney"])
    await expect(card.get_by_role("button")).to_have_count(0)
    await expect(board.page.locator("#journal-off")).to_be_visible()


async def test_long_code_is_shown_whole_in_a_fixed_font_with_the_line_that_differs_marked(dashboard):
    lines = "".join(f"    total += part_{n}\n" for n in range(60))
    code = f"Here:\n```python\ndef add():\n{lines}    assert total %s 0\n{lines}```"
    names = [f"meta-llama/Llama-3.1-{size}-Instruct-Turbo" for size in ("70B", "8B")]
    board = await dashboard({names[0]: says(code % ">"), names[1]: says(code % "<")})
    await board.open()
    await board.ask(mesh={"wait_for_all": True})
    card = await board.open_turn()
    assert await card.locator(".answer .text").all_text_contents() == [code % ">", code % "<"]
    await board.shows(".answer code mark", [">", "<"])
    assert "monospace" in await card.locator("mark").first.evaluate("(m) => getComputedStyle(m).fontFamily")
    assert await card.locator(".who").evaluate_all(
        "(all) => all.every((n) => n.scrollWidth <= n.clientWidth)"
    )


async def test_what_is_left_unmarked_is_the_same_in_both_texts(dashboard):
    board = await dashboard(SPLIT)
    await board.open()
    leftovers = await board.page.evaluate(
        r"""async () => {
          const { differences } = await import("./static/js/diff.js");
          let seed = 1;
          const pick = (items) => items[(seed = (seed * 16807) % 2147483647) % items.length];
          const parts = ["a ", "b ", "1.5 ", "\n", "\n  ", "😀", "字"];
          const text = (n) => Array.from({ length: n }, () => pick(parts));
          const rest = (whole, marks) => marks.reduceRight((s, [a, b]) => s.slice(0, a) + s.slice(b), whole);
          return [...Array(300).keys(), 20_000].map((n) => {
            const texts = [text(n).join(""), text(n).join("")];
            return differences(...texts).map((marks, side) => rest(texts[side], marks).replace(/\s/g, ""));
          });
        }"""
    )
    assert [pair for pair in leftovers if pair[0] != pair[1]] == []
    assert sum(len(rest) for rest, _ in leftovers) > 3000


async def test_disputed_fields_and_cost_are_shown(dashboard):
    ticket = {"category": "billing", "urgent": True}
    board = await dashboard(
        {"big": says(json.dumps(ticket)), "s1": says(json.dumps(ticket | {"category": "refund"}))},
        workers={"big": {"price": {"input": 100, "output": 200}}},
    )
    await board.open()
    await board.ask(response_format={"type": "json_object"})
    card = await board.open_turn("1 field disputed")
    await board.shows(".fields tbody th", ["category"])
    await board.shows(".fields li", ['"billing" big', '"refund" s1'])
    await expect(card.locator("summary .facts")).to_contain_text("$0.002")


async def test_an_unsure_voter_is_not_shown_as_agreeing_or_differing(dashboard):
    replies = {"big": "Rest it, and see how it goes.", "s1": "I would have somebody take a look soon."}
    board = await dashboard({name: says(text) for name, text in replies.items()}, mesh={"judge": "off"})
    await board.open()
    await board.ask(messages=asked("What should I do about my knee?"))
    card = await board.open_turn()
    await expect(card.locator(".answer-head .fate")).to_contain_text(["Winner", "Unsure"])
    await expect(card.locator(".remark")).to_contain_text("the rules could not tell whether s1")


async def test_feedback_is_saved_replaced_and_learnt_from_until_an_admin_resets_it(dashboard):
    board = await dashboard(SPLIT, server={"admin_keys": ["admin-key"]})
    page = board.page
    await page.add_init_script("sessionStorage.setItem('meshgate-key', 'admin-key')")
    board.client.headers["authorization"] = "Bearer admin-key"
    await board.open()
    answer = await board.ask()
    card = await board.open_turn()

    await card.get_by_role("button", name="Mark right: the answer of s1").click()
    await board.shows(".feedback .note", "Feedback saved: s1 and s2 were right. The mesh learns from it.")
    await card.get_by_role("button", name="None is right").click()
    await expect(card.get_by_role("button", pressed=True)).to_have_text(["None is right"])
    await expect(card.locator("summary")).to_contain_text("Labelled")
    await card.get_by_role("textbox", name="The right answer").fill("canberra")
    await page.keyboard.press("Enter")
    await expect(card.locator(".feedback .note")).to_contain_text("big was right")
    assert (await stored(board, answer))["feedback"]["right"] == ["big"]

    await page.reload()
    await expect(page.get_by_role("button", pressed=True)).to_have_accessible_name(
        "Mark right: the answer of big"
    )
    await expect(page.locator("#learnt")).to_contain_text("From 1 label")
    page.once("dialog", lambda dialog: asyncio.create_task(dialog.accept()))
    await page.get_by_role("button", name="Reset").click()
    await expect(page.locator("#learnt")).to_contain_text("No labels yet")
