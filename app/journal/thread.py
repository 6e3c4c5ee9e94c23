"""The one thread that talks to the database, so that the event loop never waits for it."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class DatabaseThread(Executor):
    """Runs jobs in order, and `upkeep` between them at a steady pace.

    It is a daemon, where the standard pool's threads are joined at exit: a database that hangs must not keep
    the process from stopping.
    """

    def __init__(self, upkeep: Callable[[], None], every_s: float) -> None:
        self._upkeep, self._every_s = upkeep, every_s
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="journal", daemon=True).start()

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((future, partial(fn, *args, **kwargs)))
        return future

    def stop(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        due = time.monotonic() + self._every_s
        while True:
            if time.monotonic() >= due:
                self._upkeep()
                due = time.monotonic() + self._every_s
            try:
                job = self._jobs.get(timeout=max(0, due - time.monotonic()))
            except queue.Empty:
                continue
            if job is None:
                return
            future, work = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
