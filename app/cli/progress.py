"""A progress bar on a terminal. A log or a pipe gets a line for every tenth of the way instead."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from app.cli.show import plain


class Bar:
    def __init__(self, progress: Progress, what: str, done: int, total: int) -> None:
        self._progress, self._what, self._done, self._total = progress, what, done, total
        self._task = progress.add_task(what.capitalize(), total=total, completed=done)

    def advance(self) -> None:
        self._done += 1
        if not self._progress.disable:
            self._progress.advance(self._task)
        elif self._done * 10 // self._total > (self._done - 1) * 10 // self._total:
            self.note(f"{self._done}/{self._total} {self._what}")

    def note(self, text: str) -> None:
        """A line above the bar. The work goes on if no one reads these any more."""
        self._progress.console.print(plain(text), markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True  # rich would end the process


@contextlib.contextmanager
def progress_bar(what: str, done: int, total: int) -> Iterator[Bar]:
    """`what` names the things that are counted, as in "rows asked"."""
    console = _Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield Bar(progress, what, done, total)
