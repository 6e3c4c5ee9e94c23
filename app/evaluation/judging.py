"""Asks the pool's judge about whatever the rules leave unsure, and keeps its verdicts in the recording."""

import asyncio
from collections.abc import Callable, Iterator

from app.agreement import JUDGE_PARAMS, Answer, judge_messages, read_verdict
from app.chat.reply import Failure, Fault, Reply
from app.chat.request import Request
from app.evaluation.live import MAX_FAILURES_IN_A_ROW
from app.evaluation.records import Verdict, pair_key
from app.evaluation.script import Script
from app.upstream.call import Call
from app.upstream.client import Client
from app.upstream.probe import run_within
from app.upstream.worker import Worker

Pair = tuple[Script, Answer, Answer]


def unjudged(scripts: list[Script], judge: str) -> list[Pair]:
    """The unsure pairs on which this judge has given no verdict yet."""
    return [
        (script, a, b)
        for script in scripts
        for a, b in script.unsure_pairs()
        if (known := script.item.verdicts.get(pair_key(a.reply, b.reply))) is None or known.judge != judge
    ]


class Judging:
    def __init__(self, client: Client, judge: Worker, timeout_s: float) -> None:
        self._client, self._judge, self._timeout_s = client, judge, timeout_s
        self._failures_in_a_row = 0
        self.failure: Failure | None = None
        """The last, if any pair was left without a verdict."""

    async def settle(self, pairs: list[Pair], concurrency: int, advance: Callable[[], None]) -> None:
        """Each verdict goes into its script's item. A pair that the judge fails on waits for the next run."""
        pending = iter(pairs)
        await asyncio.gather(*(self._work_through(pending, advance) for _ in range(concurrency)))

    async def _work_through(self, pending: Iterator[Pair], advance: Callable[[], None]) -> None:
        judge, clock = self._judge, asyncio.get_running_loop().time
        for script, a, b in pending:
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                return
            messages, started = judge_messages(script.examiner.question, a, b), clock()
            call = Call(
                self._client,
                judge,
                Request({"model": "", "messages": messages} | JUDGE_PARAMS),
                reasoning=False,
            )
            outcome = await run_within(call, self._timeout_s)
            if isinstance(outcome, Failure) and outcome.fault is not Fault.EMPTY:
                self.failure = outcome
                self._failures_in_a_row += 1
                continue
            self._failures_in_a_row = 0
            said = read_verdict(outcome.text if isinstance(outcome, Reply) else "")
            verdict = Verdict(said, judge.name, round(clock() - started, 3), judge.tariff.cost(call.usage))
            script.item.verdicts[pair_key(a.reply, b.reply)] = verdict
            advance()
