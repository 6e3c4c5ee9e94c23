"""A worker's calls in flight, and the queue for its slots.

A call that waits out its patience in a queue is cancelled just as the server gets to it, and a server that is
fed such calls works all day for nothing. So a call that could not start in time is refused as busy.
"""

import asyncio
import math
from collections import deque
from itertools import islice
from statistics import median_low

from app.chat.reply import Failure, Fault
from app.pool.health import outlasted_patience
from app.upstream.errors import UpstreamError

# The four figures below are guesses. Enough calls for a median that one long reply does not move.
_CALLS_TIMED = 5
# Timings vary, so a call that would only just start in time is taken to be late.
_SHARE_OF_PATIENCE = 0.95
# Finding a hidden queue again wastes up to one patience of the server's time, which is 7% of this by default.
_INFERENCE_LASTS_S = 300
# Calls that are sent closer together than this may reach the server in either order.
_SAME_MOMENT_S = 0.25


class Load:
    def __init__(self, declared_slots: int | None, *, may_hide_a_queue: bool) -> None:
        self.reported_slots: int | None = None
        self.configured_patience_s = 0.0
        """The shortest of its meshes'. A wait that a caller cut shorter than this shows no queue."""
        self.wrote_at = -math.inf
        """When the worker last sent a token, for any call."""
        self._declared_slots, self._may_hide_a_queue = declared_slots, may_hide_a_queue
        self._inferred_slots, self._inferred_at = 0, -math.inf
        self._places: dict[Place, None] = {}
        """Oldest first."""
        self._queued = self._finished = 0
        self._first_token_s: deque[float] = deque(maxlen=_CALLS_TIMED)
        self._call_s: deque[float] = deque(maxlen=_CALLS_TIMED)
        self._newest_started: Place | None = None
        self._overtaken_at = -math.inf
        """When the server was last seen to serve a call beside an earlier one, or before it."""

    @property
    def in_flight(self) -> int:
        """Calls that are running or waiting for a slot."""
        return len(self._places)

    def slots(self, now: float) -> int | None:
        """How many calls the server works on at once, if that is known."""
        inferred = self._inferred_slots if now < self._inferred_at + _INFERENCE_LASTS_S else None
        return self._declared_slots or self.reported_slots or inferred

    def would_queue(self, patience_s: float, now: float) -> bool:
        """`max_concurrency` limits every call. Slots that were reported or inferred limit only the calls
        whose patience could run out, and the others are left to the server's own queue.
        """
        slots = self.slots(now) if 0 < patience_s < math.inf else self._declared_slots
        return slots is not None and len(self._places) >= slots

    def is_busy(self, patience_s: float, now: float) -> bool:
        """Whether a new call would have no first token within `patience_s`, for want of a slot."""
        if not self.would_queue(patience_s, now):
            return False
        if not (self._call_s and (slots := self.slots(now))):
            return patience_s == 0
        call_s, oldest = median_low(self._call_s), next(iter(self._places))
        first_free_s = max(0, call_s - (now - oldest.sent_at))
        return self.is_late(first_free_s + (len(self._places) - slots) * call_s / slots, patience_s)

    def is_late(self, queued_s: float, patience_s: float) -> bool:
        return queued_s + median_low(self._first_token_s or [0]) >= patience_s * _SHARE_OF_PATIENCE

    def place(self, patience_s: float = math.inf) -> "Place":
        """`async with` it around a call, which waits for a slot. Raises `UpstreamError` if it is busy.

        `patience_s` is how long the turn waits for a first token. With 0 the call takes a free slot or none.
        """
        return Place(self, patience_s)

    async def enter(self, place: "Place") -> None:
        if self.is_busy(place.patience_s, place.asked_at):
            raise UpstreamError(Failure(Fault.BUSY))
        must_queue = self.would_queue(place.patience_s, place.asked_at)
        place.ahead, place.finished_before = len(self._places), self._finished
        self._places[place] = None
        if must_queue:
            place.slot_is_free = asyncio.Event()
            self._queued += 1
            try:
                await place.slot_is_free.wait()
                place.ahead, place.sent_at = 0, place.clock()
                if self.is_late(place.sent_at - place.asked_at, place.patience_s):
                    raise UpstreamError(Failure(Fault.BUSY))
            except BaseException:
                self._remove(place)
                raise
            finally:
                self._queued -= 1

    def note_first_token(self, place: "Place", now: float) -> None:
        if place.ahead < (self.slots(now) or 1):  # it did not wait in the server's own queue
            self._first_token_s.append(now - place.sent_at)
        if self._newest_started is None or place.sent_at >= self._newest_started.sent_at:
            self._newest_started = place

    def leave(self, place: "Place", *, cancelled: bool) -> None:
        now, newest = place.clock(), self._newest_started
        # A later call began to write while this one was still running.
        if (
            newest
            and newest.sent_at > place.sent_at + _SAME_MOMENT_S
            and newest.first_token_at < now - _SAME_MOMENT_S
        ):
            self._overtaken_at = now
        if place.has_written:
            self._finished += 1
            if place.ahead < (self.slots(now) or 1):
                self._call_s.append(now - place.sent_at)
        elif cancelled and self._waited_in_a_hidden_queue(place, now):
            self._infer_slots(place, now)
        self._remove(place)

    def _waited_in_a_hidden_queue(self, place: "Place", now: float) -> bool:
        """The server served earlier calls in their order, while this one and another got nothing."""
        return (
            self._may_hide_a_queue
            and self.slots(now) is None
            and place.patience_s > 0
            and outlasted_patience(now - place.sent_at, max(place.patience_s, self.configured_patience_s))
            and self.wrote_at > place.sent_at
            and now > self._overtaken_at + _INFERENCE_LASTS_S
            and any(other is not place and not other.has_written for other in self._places)
        )

    def _infer_slots(self, place: "Place", now: float) -> None:
        """By Little's law, calls served at once are those finished in a second times the length of a call."""
        finished_per_s = (self._finished - place.finished_before) / (now - place.sent_at)
        writing = sum(other.has_written for other in self._places)
        slots = max(1, writing, round(finished_per_s * median_low(self._call_s or [0])))
        if place.ahead >= slots:
            self._inferred_slots, self._inferred_at = slots, now

    def _remove(self, place: "Place") -> None:
        del self._places[place]
        if self._queued:
            for oldest in islice(self._places, self.slots(place.clock())):
                if oldest.slot_is_free:
                    oldest.slot_is_free.set()


class Place:
    """One call's place in its worker's queue, and then in a slot."""

    def __init__(self, load: Load, patience_s: float) -> None:
        self._load, self.patience_s = load, patience_s
        self.clock = asyncio.get_running_loop().time
        self.asked_at = self.sent_at = self.clock()
        self.first_token_at = math.inf
        self.ahead = 0
        """The calls that may be before it in the server's own queue."""
        self.finished_before = 0
        """How many calls the worker had finished when this one came."""
        self.slot_is_free: asyncio.Event | None = None
        """Set when its turn comes. None if it did not have to wait."""

    @property
    def had_to_wait(self) -> bool:
        return self.slot_is_free is not None

    @property
    def has_written(self) -> bool:
        return self.first_token_at < math.inf

    def wrote(self) -> None:
        """Tokens have come."""
        self._load.wrote_at = now = self.clock()
        if not self.has_written:
            self.first_token_at = now
            self._load.note_first_token(self, now)

    async def __aenter__(self) -> "Place":
        await self._load.enter(self)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._load.leave(self, cancelled=kind is asyncio.CancelledError)
