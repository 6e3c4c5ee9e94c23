"""Writes log lines from a thread, so that a reader who is slow or gone never stops the gateway."""

import os
import threading
import time
from collections import deque

# About 10,000 turns' lines.
MAX_QUEUED_CHARS = 4 * 2**20
# A busy gateway writes this often, which costs far less than a write for each turn.
_BATCH_S = 0.05


class LogQueue:
    """A file to log to. Lines that find the queue full, or the reader gone, are dropped and counted."""

    def __init__(self, descriptor: int) -> None:
        self.dropped = 0
        self._descriptor = descriptor
        self._lines: deque[str] = deque()
        # Each total is added to by one side alone, so neither needs a lock.
        self._queued_chars = self._written_chars = 0
        self._has_lines = threading.Event()
        threading.Thread(target=self._write_forever, name="log", daemon=True).start()

    def write(self, line: str) -> None:
        if self._queued_chars - self._written_chars > MAX_QUEUED_CHARS:
            self.dropped += 1
            return
        self._queued_chars += len(line)
        self._lines.append(line)
        if not self._has_lines.is_set():
            self._has_lines.set()

    def flush(self) -> None:
        """Loggers call this after each line. The thread writes in its own time."""

    def drain(self, within_s: float) -> None:
        """Wait for the queued lines to be written, as the process ends."""
        give_up_at = time.monotonic() + within_s
        while self._written_chars < self._queued_chars and time.monotonic() < give_up_at:
            time.sleep(_BATCH_S / 10)

    def _write_forever(self) -> None:
        while self._has_lines.wait():
            self._has_lines.clear()
            lines = [self._lines.popleft() for _ in range(len(self._lines))]
            # Not through `sys.stderr`, whose lock a blocked thread would keep from the exiting process.
            unwritten = memoryview((text := "".join(lines)).encode(errors="replace"))
            try:
                while unwritten:
                    unwritten = unwritten[os.write(self._descriptor, unwritten) :]
            except OSError:
                self.dropped += len(lines)
            self._written_chars += len(text)
            time.sleep(_BATCH_S)
