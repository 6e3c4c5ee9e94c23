"""Concurrency, backing off and stopping, on a virtual clock."""

import asyncio
import json

import pytest

from app.batch.asker import Asker
from app.batch.checkpoint import open_checkpoint
from app.batch.connect import Response
from app.batch.task import read_task

pytestmark = pytest.mark.looptime


def answer(text="ok", finish_reason="stop", **mesh):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return Response(200, {}, json.dumps({"choices": [choice], "mesh": mesh}).encode())


def refusal(status, code, retry_after=None):
    headers = {"retry-after": str(retry_after)} if retry_after else {}
    return Response(status, headers, json.dumps({"error": {"code": code, "message": "No."}}).encode())


class Run:
    """`respond` is given the row's number and the run. An answer takes 10 s, and a refusal no time."""

    def __init__(self, checkpoint):
        self.checkpoint, self.asker = checkpoint, Asker(read_task("{n}", None, None), "mesh", checkpoint)
        self.sent, self.in_flight, self.most_in_flight, self.notes = [], 0, 0, []

    def advance(self):
        pass

    def note(self, text):
        self.notes.append(text)

    async def go(self, respond, rows, concurrency):
        clock = asyncio.get_running_loop().time
        started = clock()

        async def post(body):
            number = int(json.loads(body)["messages"][0]["content"])
            self.now = clock() - started
            self.sent.append((number, self.now))
            if (response := respond(number)).status == 200:
                self.in_flight += 1
                self.most_in_flight = max(self.most_in_flight, self.in_flight)
                await asyncio.sleep(10)
                self.in_flight -= 1
            return response

        self.checkpoint.load((number, [], str(number)) for number in range(rows))
        await self.asker.ask_all(post, concurrency, self)
        self.took = clock() - started
        self.outcomes = [outcome for _, _, outcome in self.checkpoint.rows()]
        return [each and (each.answer or each.error.partition(":")[0]) for each in self.outcomes]


@pytest.fixture
def run(tmp_path):
    with open_checkpoint(tmp_path / "out.csv") as checkpoint:
        yield Run(checkpoint)


async def test_as_many_rows_are_in_flight_as_were_asked_for(run):
    assert await run.go(lambda n: answer(f"a{n}"), 200, 8) == [f"a{n}" for n in range(200)]
    assert (run.most_in_flight, run.took, len(run.sent)) == (8, 250, 200)


async def test_it_settles_near_what_the_gateway_admits_and_loses_no_row(run):
    results = await run.go(
        lambda _: answer() if run.in_flight < 5 else refusal(429, "rate_limited", 1), 300, 64
    )
    assert results == ["ok"] * 300
    assert len(run.sent) < 300 * 1.5
    assert run.took < 1.5 * 300 * 10 / 5


async def test_no_row_is_sent_before_retry_after_has_passed(run):
    assert (
        await run.go(lambda _: answer() if run.now else refusal(429, "rate_limited", 20), 4, 4) == ["ok"] * 4
    )
    assert [at for _, at in run.sent[:2]] == [0, 20]
    assert run.notes == ["Slowing down: rate_limited: No."]


def weaker(reason):
    return answer("weak", degraded=True, cost=1, workers=[{"name": "big", "reason": reason}])


async def test_a_row_that_crowded_out_the_strong_worker_is_asked_again_and_both_turns_count_in_its_cost(run):
    assert await run.go(lambda _: weaker("busy") if run.in_flight else answer(cost=1), 100, 4) == ["ok"] * 100
    assert sum(outcome.cost for outcome in run.outcomes) == len(run.sent) < 115


@pytest.mark.parametrize(("reason", "turns"), [("throttled", 26), ("unreachable", 20)])
async def test_a_weaker_answer_is_kept_when_slowing_down_cannot_help(run, reason, turns):
    assert await run.go(lambda _: weaker(reason), 20, 4) == ["weak"] * 20
    assert len(run.sent) == turns


async def test_a_row_that_fails_or_is_always_refused_does_not_stop_the_rest(run):
    odd = {
        0: refusal(429, "rate_limited"),
        1: refusal(502, "failed"),
        2: answer("hal", "length"),
        3: answer(" "),
    }
    results = await run.go(lambda n: odd.get(n, answer()), 40, 2)
    assert results == ["rate_limited", "failed", "length", "empty"] + ["ok"] * 36


@pytest.mark.parametrize(
    "last",
    [refusal(429, "budget_exceeded"), refusal(401, "invalid_api_key"), refusal(404, "model_not_found")],
)
async def test_what_no_row_can_get_past_stops_the_run_and_rows_in_flight_are_kept(run, last):
    assert await run.go(lambda n: answer() if n < 3 else last, 6, 2) == ["ok"] * 3 + [None] * 3
    assert len(run.sent) == 4
    assert json.loads(last.content)["error"]["code"] in run.asker.stop_reason


@pytest.mark.parametrize(("retry_after", "within_s"), [(1, 70), (3600, 0)])
async def test_a_limit_that_does_not_lift_stops_the_run(run, retry_after, within_s):
    await run.go(lambda _: refusal(429, "rate_limited", retry_after), 100, 4)
    assert run.asker.stop_reason == "rate_limited: No."
    assert run.took <= within_s


async def test_it_rides_out_a_restart_of_the_gateway(run):
    def respond(_):
        if 15 < run.now < 30:
            raise ConnectionError("no gateway answers")
        return refusal(503, "shutting_down", 1) if 5 < run.now < 15 else answer()

    assert await run.go(respond, 6, 2) == ["ok"] * 6


@pytest.mark.parametrize(("interrupts", "kept", "took"), [([15], 4, 20), ([15, 16], 2, 16)])
async def test_an_interrupt_waits_for_rows_in_flight_and_a_second_does_not(run, interrupts, kept, took):
    for at in interrupts:
        asyncio.get_running_loop().call_later(at, run.asker.interrupt)
    assert await run.go(lambda _: answer(), 6, 2) == ["ok"] * kept + [None] * (6 - kept)
    assert run.took == took
