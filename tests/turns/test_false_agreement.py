"""Ways in which a turn could claim more agreement than there was."""

from itertools import permutations

import pytest

from tests.support.scripts import errors, says
from tests.turns.test_judge import ADVICE, A, B, C, by_pair

pytestmark = pytest.mark.looptime

DOSE = [{"role": "user", "content": "How much should I give?"}]
CRITICAL = {"safety_critical": True}


@pytest.mark.parametrize(
    "texts",
    [
        ("At most 5 mg.", "At least 5 mg."),
        ("Give 5 mg.", "Do not give 5 mg."),
        ("5 mg of morphine", "5 mg of hydromorphone"),
        ("10 mg", "7 mg"),
    ],
)
async def test_a_mean_makes_no_agreement_of_replies_that_differ(start, texts):
    gateway = await start({"s1": says(texts[0]), "s2": says(texts[1])})
    assert (await gateway.ask(messages=DOSE, mesh=CRITICAL | {"strategy": "weighted"})).status == 422


async def test_a_mean_has_no_dissent_figure_when_every_other_voter_is_unsure(start):
    gateway = await start({"s1": says("At most 5 mg."), "s2": says("At least 6 mg.")})
    mesh = (await gateway.ask(messages=DOSE, mesh={"strategy": "weighted"})).mesh
    assert (mesh["dissent_ratio"], mesh["agreement"], mesh["needs_review"]) == (None, "unsure", True)


@pytest.mark.parametrize(("cut", "whole"), [("40", "40"), ("The dose is 5 mg", "5 mg")])
async def test_a_reply_that_was_cut_off_backs_no_whole_one(start, cut, whole):
    gateway = await start({"big": says(cut, finish_reason="length"), "s1": says(whole), "s2": says(whole)})
    asked = [{"role": "user", "content": "What is the dose?"}]
    assert (await gateway.ask(messages=asked, mesh=CRITICAL)).status != 200


async def test_a_safety_critical_turn_does_not_ship_equal_beginnings(start):
    cut = says("Based on the information provided, the", finish_reason="length")
    assert (await (await start({"big": cut, "s1": cut, "s2": cut})).ask(mesh=CRITICAL)).status != 200


async def test_merging_fields_does_not_overlook_the_words_around_a_record(start):
    record = '{"approve": true}'
    gateway = await start({"s1": says(record), "s2": says(f"{record}\n\nCorrection: do not approve.")})
    assert (await gateway.ask(mesh=CRITICAL | {"merge_fields": True})).status == 422


async def test_a_direct_call_takes_no_second_look(start):
    texts = iter(["Canberra", "Sydney"])
    answer = await (await start({"big": lambda _: says(next(texts))})).ask(
        model="big", mesh={"second_look": 1}
    )
    assert answer.mesh["dissent_ratio"] is None


async def test_one_model_that_repeats_itself_is_no_consensus(start):
    gateway = await start({"big": says("Canberra", 1), "s1": errors(500), "s2": errors(500)})
    mesh = (await gateway.ask(mesh={"second_look": 1})).mesh
    assert (mesh["decision"], mesh["dissent_ratio"]) != ("consensus", 0)


async def test_small_workers_that_the_judge_unites_do_not_pre_empt_the_strong_one(start):
    other = "Your starter is probably weak. Feed it twice a day for a week and use stronger flour too."
    scripts = {
        "big": says(other, 10),
        "big2": says(other, 1),
        "s1": says(A, 1),
        "s2": says(B, 1),
        "s3": says(C, 1),
    }
    gateway = await start(
        scripts | {"judge": by_pair([(other, each) for each in (A, B, C)])},
        workers={"big2": {"params_b": 32}},
        mesh={"judge": "judge", "workers": list(scripts)},
    )
    assert (await gateway.ask(messages=ADVICE)).text == other


async def test_the_next_big_worker_stands_in_for_one_that_fails_in_this_turn(start):
    smalls = dict.fromkeys(("s1", "s2", "s3"), says("Sydney", 1))
    gateway = await start(
        {"big": errors(500), "big2": says("Canberra", 5)} | smalls, workers={"big2": {"params_b": 32}}
    )
    assert (await gateway.ask()).text == "Canberra"


@pytest.mark.parametrize("texts", list(permutations(["5", "5 mg", "5 g"])))
async def test_a_vague_reply_is_not_backed_by_two_that_differ(start, texts):
    gateway = await start({f"s{place}": says(text, place) for place, text in enumerate(texts)})
    answer = await gateway.ask(messages=DOSE, mesh={"wait_for_all": True, "judge_patience": 0})
    assert answer.text != "5" and answer.mesh["needs_review"]


@pytest.mark.parametrize(
    ("texts", "mean"),
    [(("2 km", "3000 m"), "2.5 km"), (("2500 m", "2.5 km"), "2500 m"), (("2 km", "3 km"), "2.5")],
)
async def test_a_mean_converts_units_and_then_names_its_own(start, texts, mean):
    gateway = await start({"s1": says(texts[0]), "s2": says(texts[1])})
    answer = await gateway.ask(
        messages=[{"role": "user", "content": "How far?"}], mesh={"strategy": "weighted"}
    )
    assert (answer.text, answer.mesh["needs_review"]) == (mean, False)
