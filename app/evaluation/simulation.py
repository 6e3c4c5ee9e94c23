"""Plays a turn through the gateway's own core on a simulated clock, with the events that real calls send."""

import math
from collections.abc import Callable

from msgspec import Struct

from app.decision.attempt import Attempt, Outcome
from app.decision.decide import decide
from app.decision.events import Closed, Ended, Wrote
from app.decision.steps import Ending, Wait
from app.decision.turn import Turn


class Performance(Struct, frozen=True):
    """What a worker does in one attempt: it writes steadily from its first token to its end."""

    outcome: Outcome
    first_token_s: float
    seconds: float
    cost: float | None = None


def simulate(
    turn: Turn, perform: Callable[[Attempt], Performance], *, hurry: bool = False
) -> tuple[Ending, float]:
    """The turn's ending, and its time. `perform` is asked once for each attempt.

    With `hurry`, a turn that waits for all is not consulted between answers, which is much quicker.
    """
    now = turn.started_at
    performances: dict[Attempt, Performance] = {}
    while not isinstance(step := decide(turn, now), Ending):
        if isinstance(step, Wait):
            now = _advance(turn, performances, step.until)
            hurries = hurry and turn.waits_for_all and not turn.unasked
            while hurries and turn.answering and now < step.until:
                now = _advance(turn, performances, step.until)
        else:
            turn.apply(step, now)
            performances |= {each: perform(each) for each in turn.unfinished if each not in performances}
    turn.apply(Closed(), now)
    return step, now


def _advance(turn: Turn, performances: dict[Attempt, Performance], until: float) -> float:
    """Move on to the next first token or end, or to `until` if that comes first, and return the new time."""
    first, news_at = None, math.inf
    for attempt in turn.unfinished:
        if (at := _next_news_at(attempt, performances[attempt])) < news_at:
            first, news_at = attempt, at
    now = min(until, news_at)
    has_ended = first and first.first_token_at is not None and news_at <= now
    for attempt in turn.unfinished:
        if attempt.first_token_at is not None or _next_news_at(attempt, performances[attempt]) <= now:
            turn.apply(Wrote(attempt, has_text_to_show=True), now)
    if first and has_ended:
        turn.apply(Ended(first, performances[first].outcome), now)
    return now


def _next_news_at(attempt: Attempt, does: Performance) -> float:
    is_writing = attempt.first_token_at is not None
    return attempt.asked_at + (does.seconds if is_writing else min(does.first_token_s, does.seconds))
