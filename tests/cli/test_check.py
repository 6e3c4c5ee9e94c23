"""What `check` finds, and what `ask` shows of a turn."""

import json

import pytest

from app.agreement import TRIAL_PAIRS, Agreement
from app.cli.ask import show_votes
from app.cli.check import check
from app.upstream.client import Client
from tests.support.gateway import settings_for
from tests.support.scripts import errors, hangs, says
from tests.support.upstream import Upstream

pytestmark = pytest.mark.looptime

OK = says("OK")


@pytest.fixture
def checked(capsys):
    async def checked(scripts, **sections):
        upstream = Upstream(scripts)
        passed = await check(settings_for(upstream, **sections), Client(upstream.transport()))
        return passed, capsys.readouterr().out

    return checked


def refusing(word, error):
    return lambda body: errors(400, error) if word in json.dumps(body) else OK


def good_judge(after_s):
    """It answers the trial pairs rightly, in their order."""
    verdicts = iter("AGREE" if pair.expected is Agreement.SAME else "CONFLICT" for pair in TRIAL_PAIRS)
    return lambda body: says(next(verdicts), after_s) if "CONFLICT" in json.dumps(body) else OK


@pytest.mark.parametrize(
    ("script", "passes", "finding"),
    [
        (refusing('"temperature"', "'temperature' does not support 0"), True, "adapted: temperature"),
        (refusing('"store"', 'Unknown name "store"'), True, "adapted: store"),
        (refusing('"tools"', "this model does not support tools"), True, "takes no tools"),
        (
            refusing('"tool"', "bad turn"),
            False,
            "FAILED an agent's (tools, a temperature, an earlier reply): bad",
        ),
        (lambda body: errors(400, "too low") if body["max_tokens"] == 1 else OK, True, "ok, 0.00 s"),
        (says("", finish_reason="length"), True, "ok, 0.00 s"),
        (hangs(), False, "FAILED, silent: no token in 60 s"),
    ],
)
async def test_a_worker_is_tried_as_an_agent_would(checked, script, passes, finding):
    passed, output = await checked({"big": script}, mesh={"judge": "off"})
    assert passed is passes and finding in output


@pytest.mark.parametrize(
    ("judge", "finding"),
    [
        (
            good_judge(1),
            f"Judge: big. It got {len(TRIAL_PAIRS)} of {len(TRIAL_PAIRS)} trial pairs right, in up",
        ),
        (good_judge(8), "Raise `judge_patience`"),
        (says("AGREE"), "called the same though they differ"),
        (says("Hard to say."), f"FAILED its trial, with 0 of {len(TRIAL_PAIRS)}"),
        (refusing("CONFLICT", "no"), "FAILED its trial, refused: no"),
        (errors(500), "Judge: s1."),
    ],
)
async def test_the_judge_is_named_and_tried(checked, judge, finding):
    assert finding in (await checked({"big": judge, "s1": OK}))[1]


@pytest.mark.parametrize(("judge", "why"), [("auto", "no worker has 3B"), ("off", '`judge` is "off"')])
async def test_it_says_why_there_is_no_judge(checked, judge, why):
    tiny = {name: {"params_b": 1} for name in ("s1", "s2")}
    passed, output = await checked({"s1": OK, "s2": OK}, workers=tiny, mesh={"judge": judge})
    assert passed and f"No judge: {why}" in output


@pytest.mark.parametrize(
    ("names", "mesh", "saves"),
    [
        (("big", "s1", "s2"), {}, True),
        (("big", "s1"), {}, False),
        (("s1", "s2", "s3"), {}, False),
        (("big-paid", "big1", "big2"), {}, True),
        (("big", "s1", "s2"), {"quorum": 3}, False),
        (("big", "s1", "s2"), {"safety_critical": True}, False),
    ],
)
async def test_it_says_when_a_cascade_can_save_nothing(checked, names, mesh, saves):
    prices = {name: {"price": {"input": 3 * ("paid" in name), "output": 0}} for name in names}
    _, output = await checked(dict.fromkeys(names, OK), workers=prices, mesh={"strategy": "cascade", **mesh})
    assert ("can save nothing" not in output) is saves


@pytest.fixture
def shown(start, capsys):
    async def shown(scripts, *, sections=None, **body):
        show_votes((await (await start(scripts, **(sections or {}))).ask(**body)).mesh)
        return capsys.readouterr().out

    return shown


async def test_ask_shows_a_degraded_turn_and_its_cost(shown):
    paid = {
        "workers": {"s1": {"price": {"input": 1, "output": 2}}, "big": {"price": {"input": 0, "output": 0}}}
    }
    output = await shown({"big": errors(500), "s1": says("Sydney")}, sections=paid)
    assert "Degraded" in output and "needs review" in output and "cost $0.00002," in output


async def test_ask_shows_who_differs(shown):
    output = await shown({"big": says("Canberra", 1), "s1": says("Sydney")})
    assert "agrees" in output and "differs" in output and "dissent 1.00" in output


async def test_ask_shows_unsure_as_unsure(shown):
    replies = {
        "s1": says("Go for a walk, and think it over."),
        "s2": says("Perhaps talk with a friend first."),
    }
    question = [{"role": "user", "content": "What should I do?"}]
    output = await shown(replies, sections={"mesh": {"judge": "off"}}, messages=question)
    assert " unsure " in output and "dissent unknown," in output and "differs" not in output


async def test_ask_names_the_disputed_fields(shown):
    tickets = {
        name: says(json.dumps({"team": team, "urgent": True}))
        for name, team in zip("abc", "xxy", strict=True)
    }
    output = await shown(tickets, mesh={"wait_for_all": True})
    assert 'Disputed field team: "x" from a, b; "y" from c' in output and "field urgent" not in output
