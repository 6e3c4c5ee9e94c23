"""Hands each turn's record to all that observe it. One that fails costs neither the turn nor the others."""

from collections.abc import Callable

import structlog

from app.observe.logs import without_words
from app.record import Record

log = structlog.get_logger()

Observer = Callable[[Record], object]
"""It runs on the event loop and cannot wait, so it queues whatever may be slow."""


class Observers:
    def __init__(self, **observers: Observer) -> None:
        self._observers = observers
        self.failures = dict.fromkeys(observers, 0)

    def add(self, name: str, observer: Observer) -> None:
        self._observers[name], self.failures[name] = observer, 0

    def publish(self, record: Record) -> None:
        for name, observer in self._observers.items():
            try:
                observer(record)
            except Exception as error:
                self.failures[name] += 1
                log.error("observer_failed", observer=name, **without_words(error))
