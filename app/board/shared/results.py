"""Results between replicas: each is stored under its key, and a short bulletin tells the others to fetch it.

A slow or broken link loses results. So every bulletin counts all that its sender has posted so far, and
a replica tells its subscribers of the difference between that count and what it received.
"""

import asyncio
import contextlib
import time
from collections import Counter, deque

import msgspec
from msgspec import Struct, structs

from app.board.recent import MAX_BOARD_BYTES, RecentResults
from app.board.results import Result, key_of
from app.board.shared.link import DOWN, Link, deadline

# No more than the board holds anyway, since both keep the same copies.
OUTBOX_BYTES = MAX_BOARD_BYTES
# All guesses. A batch is small enough that a verdict is not kept waiting behind it on a slow link.
_BATCH_BYTES = 2**18
_BATCH_EVERY_S = 0.005
_UNREAD_BULLETINS = 1000
# With nothing to send, a bulletin still goes this often, so that a loss is told even if no turn follows it.
_IDLE_BULLETIN_S = 1
# A turn does not wait for Redis, so its caller can reach another replica before its result does.
_LOOK_AFTER_S = (0, 0.01, 0.04, 0.15, 0.3, 0.5)


class Bulletin(Struct, tag=True):
    sender: str
    sender_started_at: float
    ids: list[str]
    size: int
    """The bytes of the results that `ids` names."""
    posted: dict[str, int]
    """For each owner, how many results the sender has stored or dropped so far, these included."""


class ResultExchange:
    def __init__(self, link: Link, results: RecentResults) -> None:
        self._link, self._results = link, results
        self._started_at = time.time()
        self._outbox: deque[tuple[Result, float]] = deque()
        """Each result with the time at which it expires."""
        self._outbox_bytes = 0
        self._has_mail = asyncio.Event()
        self._posted: Counter[str] = Counter()
        self._unread: asyncio.Queue[Bulletin] = asyncio.Queue(_UNREAD_BULLETINS)
        self._accounted: dict[str, Counter[str]] = {}
        """For each other replica and owner, how many results were received or told as lost."""

    def post(self, result: Result) -> None:
        now = asyncio.get_running_loop().time()
        self._outbox.append((result, now + self._results.ttl_s))
        self._outbox_bytes += result.size
        while len(self._outbox) > 1 and (self._outbox_bytes > OUTBOX_BYTES or self._outbox[0][1] <= now):
            self._take_oldest()
        self._has_mail.set()

    def hear(self, bulletin: Bulletin) -> None:
        if bulletin.sender != self._link.replica:
            if self._unread.full():
                self._unread.get_nowait()
            self._unread.put_nowait(bulletin)

    async def look_up(self, turn_id: str) -> Result | None:
        with contextlib.suppress(*DOWN):
            for pause_s in _LOOK_AFTER_S:
                await asyncio.sleep(pause_s)
                async with deadline():
                    size = await self._link.redis.strlen(key_of(turn_id))
                if size:
                    return next(iter(await self._fetch([turn_id], min(size, MAX_BOARD_BYTES))), None)
        return None

    async def keep_sending(self) -> None:
        while True:
            if not self._outbox:
                self._has_mail.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._has_mail.wait(), _IDLE_BULLETIN_S)
            await self._send_batch()
            await asyncio.sleep(0 if self._outbox_bytes > _BATCH_BYTES else _BATCH_EVERY_S)

    async def keep_receiving(self) -> None:
        while True:
            bulletin = await self._unread.get()
            results = await self._fetch(bulletin.ids, bulletin.size) if bulletin.ids else []
            self._tell_of_losses(bulletin, Counter(result.owner for result in results))
            for result in results:
                self._results.add(result, asyncio.get_running_loop().time())

    def _take_oldest(self) -> tuple[Result, float]:
        result, expires_at = self._outbox.popleft()
        self._outbox_bytes -= result.size
        self._posted[result.owner] += 1
        return result, expires_at

    async def _send_batch(self) -> None:
        now, ids, size = asyncio.get_running_loop().time(), [], 0
        batch = self._link.redis.pipeline(transaction=False)
        while self._outbox and size < _BATCH_BYTES:
            result, expires_at = self._take_oldest()
            if (left_ms := round((expires_at - now) * 1000)) > 0:
                batch.set(key_of(result.id), _encode(result), px=left_ms)
                ids.append(result.id)
                size += result.size
        bulletin = Bulletin(self._link.replica, self._started_at, ids, size, self._posted)
        batch.publish(self._link.to_all, msgspec.msgpack.encode(bulletin))
        async with deadline(size):
            await batch.execute()

    async def _fetch(self, ids: list[str], size: int) -> list[Result]:
        """Those that have not expired, and are not some other program's data."""
        async with deadline(size):
            stored = await self._link.redis.mget(list(map(key_of, ids)))
        results = []
        for each in stored:
            if isinstance(each, bytes):
                with contextlib.suppress(ValueError):
                    results.append(msgspec.msgpack.decode(each, type=Result))
        return results

    def _tell_of_losses(self, bulletin: Bulletin, received: Counter[str]) -> None:
        posted = Counter(bulletin.posted)
        # What an older replica posted before this one first heard from it was never owed to anyone here.
        not_owed = posted if bulletin.sender_started_at < self._started_at else Counter()
        for owner, count in (posted - self._accounted.get(bulletin.sender, not_owed) - received).items():
            self._results.subscribers.announce_lost(owner, count)
        self._accounted[bulletin.sender] = posted


def _encode(result: Result) -> bytes:
    """Without what the caller wrote, since Redis may write its data to disk."""
    return msgspec.msgpack.encode(structs.replace(result, conversation=b"null"))
