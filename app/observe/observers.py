"""Hands each turn's record to all that observe it. One that fails costs neither the turn nor the others."""

import asyncio
from collections.abc import Callable

import structlog

from app.observe.logs import without_words
from app.record import Record

log = structlog.get_logger()

Observer = Callable[[Record], object]
"""It runs on the event loop and cannot wait, so it queues whatever may be slow."""

# A busy gateway hands over the records of this long together. Each observer then runs while its code is
# in the processor's cache, which was measured to take a third of the time.
_BATCH_S = 0.02


class Observers:
    def __init__(self, **observers: Observer) -> None:
        self._observers = observers
        self.failures = dict.fromkeys(observers, 0)
        self._waiting: list[Record] = []
        self._next_batch: asyncio.TimerHandle | None = None

    def add(self, name: str, observer: Observer) -> None:
        self._observers[name], self.failures[name] = observer, 0

    def publish(self, record: Record) -> None:
        """At once, unless another record has only just been handed over."""
        self._waiting.append(record)
        if self._next_batch is None:
            self._hand_over_batch()

    def catch_up(self) -> None:
        """Hand over all that waits. Whoever reads what an observer keeps calls this first."""
        records, self._waiting = self._waiting, []
        for name, observer in self._observers.items():
            for record in records:
                try:
                    observer(record)
                except Exception as error:
                    self.failures[name] += 1
                    log.error("observer_failed", observer=name, **without_words(error))

    def _hand_over_batch(self) -> None:
        loop = asyncio.get_running_loop()
        self._next_batch = loop.call_later(_BATCH_S, self._hand_over_batch) if self._waiting else None
        self.catch_up()
