"""Server-sent events, parsed from bytes that may be cut anywhere."""

import codecs

from app.chat.limits import MAX_EVENT_BYTES
from app.chat.reply import Failure, Fault
from app.upstream.errors import UpstreamError

_LF, _CR = b"\n\r"


class EventParser:
    """Yields each event's data. It works on bytes, whose lines end at CR and LF only, as the format wants."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._data: list[bytes] = []
        self._data_bytes = 0
        self._after_cr = False
        self._at_start = True

    @property
    def held_bytes(self) -> int:
        """Of an event that is not yet whole."""
        return len(self._partial) + self._data_bytes

    def feed(self, chunk: bytes) -> list[bytes]:
        # Nearly every read is whole events of one `data:` line each, and those need only one split.
        if not (self._partial or self._data) and chunk[:5] == b"data:" and chunk[-2:] == b"\n\n":
            events = chunk[5:-2].split(b"\n\ndata:")
            if chunk.count(_LF) == 2 * len(events) and _CR not in chunk:
                self._at_start = self._after_cr = False
                return events
        return self._feed_lines(chunk)

    def _feed_lines(self, chunk: bytes) -> list[bytes]:
        if self._after_cr and chunk[:1] == b"\n":
            chunk = chunk[1:]
        last = chunk[-1:]
        self._after_cr = last == b"\r"
        lines = chunk.splitlines()
        tail = lines.pop() if lines and last not in b"\r\n" else b""
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        self._partial += tail

        if lines and self._at_start:
            lines[0], self._at_start = lines[0].removeprefix(codecs.BOM_UTF8), False

        events = []
        for line in lines:
            if line[:5] == b"data:":
                self._data.append(line[5:])
                self._data_bytes += len(line)
            elif not line and self._data:
                events.append(b"\n".join(self._data))
                self._data, self._data_bytes = [], 0
            elif line[:6] == b"error:":  # llama.cpp before September 2025
                events.append(b'{"error":%b}' % line[6:])
        if self.held_bytes > MAX_EVENT_BYTES:
            raise UpstreamError(Failure(Fault.OVERSIZED))
        return events

    def flush(self) -> list[bytes]:
        """The last event, if the stream ended without the blank line after it."""
        return self.feed(b"\n\n\n")


class BodyParser(EventParser):
    """A plain JSON body as one event, for a server that ignores `stream` or reports an error under a 200."""

    def feed(self, chunk: bytes) -> list[bytes]:
        self._partial += chunk
        if len(self._partial) > MAX_EVENT_BYTES:
            raise UpstreamError(Failure(Fault.OVERSIZED))
        return []

    def flush(self) -> list[bytes]:
        return [bytes(self._partial)]
