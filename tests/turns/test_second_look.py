"""A contested turn may ask its most trusted worker again."""

import pytest

from tests.support.scripts import errors, hangs, says, writes

pytestmark = pytest.mark.looptime


@pytest.fixture
def ask(start):
    async def ask(*samples, looks=2, **body):
        drawn = iter(samples)
        gateway = await start({"big": lambda _: next(drawn), "s1": says("7", 1), "s2": says("8", 1)})
        return await gateway.ask(mesh={"second_look": looks}, **body)

    return ask


def outcome(answer):
    return answer.text, answer.mesh["second_looks"], answer.took


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("7", ("7", 0, 2)),
        ("97", ("7", 1, 4)),
        ("99", ("9", 1, 4)),
        ("955", ("5", 2, 6)),
        ("9543", ("9", 2, 6)),
    ],
)
async def test_it_asks_until_the_answer_is_backed_or_the_looks_are_used(ask, samples, expected):
    answer = await ask(*(says(sample, 2) for sample in samples))
    assert outcome(answer) == expected
    assert (answer.mesh["agent_count"], answer.mesh["total_tokens"]) == (3, 15 * (3 + expected[1]))
    assert answer.mesh["workers"][0]["answer"] == answer.text


@pytest.mark.parametrize(("look", "took"), [(hangs(), 22), (errors(500, after=1), 3)])
async def test_a_look_that_hangs_or_fails_is_the_last(ask, look, took):
    assert outcome(await ask(says("9", 2), look)) == ("9", 1, took)


@pytest.mark.parametrize("body", [{"temperature": 0}, {"seed": 1}, {"looks": 0}])
async def test_a_request_that_would_get_the_same_sample_gets_none(ask, body):
    assert outcome(await ask(says("9", 2), **body)) == ("9", 0, 2)


async def test_nothing_is_relayed_that_a_second_look_could_change(ask):
    answer = await ask(writes("99", 0, 2), says("7", 2), stream=True)
    assert answer.deltas("content") == [(4, "7")]


async def test_a_request_may_ask_for_four_at_most(ask):
    answer = await ask(looks=5)
    assert (answer.status, answer.error["message"]) == (400, "mesh.second_look cannot be raised above 4")
