"""Recent results and their subscribers, each bounded in bytes."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable

import msgspec
from msgspec import Struct, structs

from app.chat.reply import Reply
from app.record import Record, Shipped, message_of

MAX_BOARD_BYTES = 32 * 2**20
MAX_BACKLOG_BYTES = 2**20
MAX_SUBSCRIBERS = 1024
# Enough to compare answers by eye, without every result carrying every reply whole.
EXCERPT_CHARS = 1000
# A guess, on the high side, at what Python spends on an entry besides its JSON.
_ENTRY_BYTES = 512


class Result(Struct, frozen=True, gc=False):
    """A turn's record as JSON, encoded once, with what is needed to filter it."""

    id: str
    owner: str
    tags: tuple[str, ...]
    dissent_ratio: float | None
    json: bytes

    @classmethod
    def of(cls, record: Record) -> "Result":
        report = record.report
        tags = ("direct",) if record.direct else ("multi_agent", report.strategy)
        body = structs.asdict(report) | {
            "key": key_of(report.id),
            "model": record.model,
            "status": record.status,
            "tags": tags,
            "output": message_of(record.result.reply) if isinstance(record.result, Shipped) else None,
            "excerpts": {}
            if record.direct
            else {name: _excerpt(reply) for name, reply in record.drafts.items()},
        }
        return cls(report.id, record.origin.caller.id, tags, report.dissent_ratio, msgspec.json.encode(body))

    @property
    def size(self) -> int:
        return len(self.json) + _ENTRY_BYTES


def key_of(turn_id: str) -> str:
    return f"mesh.result.{turn_id}"


def shorten(text: str, chars: int) -> str:
    """Its start and end, with the gap marked."""
    return text if len(text) <= chars else f"{text[: chars // 2]} […] {text[-chars // 2 :]}"


def _excerpt(reply: Reply) -> str:
    calls = (f"{call.name}({call.arguments})" for call in reply.calls)
    return shorten("\n".join(filter(None, (reply.text or reply.refusal, *calls))), EXCERPT_CHARS)


class Backlog:
    """Results that wait for one reader. If it is slow the oldest are dropped, and it is told how many."""

    def __init__(self, max_bytes: int = MAX_BACKLOG_BYTES) -> None:
        self.closed = False
        self._max_bytes = max_bytes
        self._waiting: deque[Result] = deque()
        self._bytes = self._missed = 0
        self._news = asyncio.Event()

    def push(self, result: Result) -> None:
        self._waiting.append(result)
        self._bytes += result.size
        while self._bytes > self._max_bytes and len(self._waiting) > 1:
            self._bytes -= self._waiting.popleft().size
            self._missed += 1
        self._news.set()

    def close(self) -> None:
        self.closed = True
        self._news.set()

    async def take(self) -> tuple[int, list[Result]]:
        """How many were missed, and all that wait."""
        await self._news.wait()
        if not self.closed:
            self._news.clear()
        taken = self._missed, list(self._waiting)
        self._waiting.clear()
        self._bytes = self._missed = 0
        return taken


class Results:
    def __init__(self, ttl_s: float) -> None:
        self.ttl_s = ttl_s
        self.subscribers: dict[Backlog, Callable[[Result], bool]] = {}
        """Each with its filter."""
        self._kept: OrderedDict[str, tuple[float, Result]] = OrderedDict()
        self._bytes = 0

    def keep(self, result: Result, now: float) -> None:
        self._kept[result.id] = now + self.ttl_s, result
        self._bytes += result.size
        self.expire(now)

    def get(self, turn_id: str, now: float) -> Result | None:
        self.expire(now)
        return self._kept[turn_id][1] if turn_id in self._kept else None

    def expire(self, now: float) -> None:
        while self._kept and (self._bytes > MAX_BOARD_BYTES or next(iter(self._kept.values()))[0] <= now):
            self._bytes -= self._kept.popitem(last=False)[1][1].size

    def announce(self, result: Result) -> None:
        for backlog, wants in self.subscribers.items():
            if wants(result):
                backlog.push(result)

    def close(self) -> None:
        for backlog in self.subscribers:
            backlog.close()
