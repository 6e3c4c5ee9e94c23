"""Reviews between replicas.

A paused turn lives and dies with the replica that holds its caller's connection, and that replica alone says
which verdict came first. Each replica keeps a copy of its paused turns in Redis, which the others read for as
long as it stays connected. So a frozen replica's turns are still listed, and a dead one's are not.
"""

import asyncio
import contextlib
import math
import secrets
import time

import msgspec
from msgspec import Struct

from app.board.reviews import Paused, Reviews, Ruling, Verdict
from app.board.shared.link import DOWN, TIMEOUT_S, Link, deadline
from app.caller import Caller

# A guess. Past it, the queue is listed from a silent replica's last copy.
_CONFIRM_WITHIN_S = 0.5
# A guess at a long queue, for the time that reading it may take.
_QUEUE_BYTES = 2**20


class Query(Struct, tag=True):
    """Asks every replica to bring its copy up to date or, with a verdict, to settle a turn."""

    id: str
    sender: str
    verdict: tuple[str, Verdict, Caller] | None


class Response(Struct, tag=True):
    query: str
    sender: str
    ruling: Ruling


class ReviewExchange:
    def __init__(self, link: Link, reviews: Reviews) -> None:
        self._link, self._reviews = link, reviews
        self._inboxes: dict[str, asyncio.Queue[Response]] = {}
        self._copied: set[str] | None = None
        """The ids in this replica's copy, or None if what Redis holds is unknown."""
        self._copying = asyncio.Lock()

    async def paused_elsewhere(self) -> tuple[list[Paused], bool]:
        """The other replicas' paused turns, and whether each of them has just confirmed its own."""
        try:
            replicas = await self._link.other_replicas()
            _, all_heard = await self._ask(replicas, None, _CONFIRM_WITHIN_S)
            async with deadline(_QUEUE_BYTES):
                copies = [await self._link.redis.hvals(_copy_key(replica)) for replica in replicas]
            stored = (each for copy in copies for each in copy if isinstance(each, bytes))
            return [msgspec.msgpack.decode(each, type=Paused) for each in stored], all_heard
        except (*DOWN, ValueError):
            return [], False

    async def settle_elsewhere(self, turn_id: str, verdict: Verdict, reviewer: Caller) -> Ruling | None:
        """None if the turn may be waiting at a replica that did not answer."""
        try:
            replicas = await self._link.other_replicas()
            ruling, all_heard = await self._ask(replicas, (turn_id, verdict, reviewer), TIMEOUT_S)
        except DOWN:
            return None
        return ruling if all_heard or ruling is not Ruling.NOT_WAITING else None

    async def answer(self, query: Query) -> None:
        if query.sender == self._link.replica:
            return
        if query.verdict:
            ruling = self._reviews.settle(*query.verdict)
        else:
            ruling = Ruling.NOT_WAITING
            await self._update_copy()
        response = msgspec.msgpack.encode(Response(query.id, self._link.replica, ruling))
        async with deadline():
            await self._link.redis.publish(self._link.to(query.sender), response)

    def hear(self, response: Response) -> None:
        if inbox := self._inboxes.get(response.query):
            inbox.put_nowait(response)

    async def keep_copying(self) -> None:
        self._copied = None  # Redis may have restarted
        while True:
            self._reviews.changed.clear()
            await self._update_copy()
            await self._reviews.changed.wait()

    async def _ask(
        self, replicas: set[str], verdict: tuple[str, Verdict, Caller] | None, within_s: float
    ) -> tuple[Ruling, bool]:
        """The ruling of the replica that has the turn, if any, and whether all replicas were heard."""
        query, silent = Query(secrets.token_hex(8), self._link.replica, verdict), set(replicas)
        inbox = self._inboxes[query.id] = asyncio.Queue()
        try:
            async with deadline():
                await self._link.redis.publish(self._link.to_all, msgspec.msgpack.encode(query))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(within_s):
                    while silent:
                        response = await inbox.get()
                        silent.discard(response.sender)
                        if response.ruling is not Ruling.NOT_WAITING:
                            return response.ruling, not silent
        finally:
            del self._inboxes[query.id]
        return Ruling.NOT_WAITING, not silent

    async def _update_copy(self) -> None:
        async with self._copying:
            waiting = {paused.id: paused for paused in self._reviews.paused()}
            copied = self._copied
            if copied == waiting.keys():
                return
            key, batch, size = _copy_key(self._link.replica), self._link.redis.pipeline(), 0
            if copied is None:
                batch.delete(key)
            elif ended := copied - waiting.keys():
                batch.hdel(key, *ended)
            for turn_id in waiting.keys() - (copied or set()):
                batch.hset(key, turn_id, msgspec.msgpack.encode(waiting[turn_id]))
                size += len(waiting[turn_id].json)
            # So that a dead replica's copy does not stay for good.
            last_ends_at = max((paused.expires_at for paused in waiting.values()), default=0)
            batch.expire(key, max(1, math.ceil(last_ends_at - time.time())))
            self._copied = None
            async with deadline(size):
                await batch.execute()
            self._copied = set(waiting)


def _copy_key(replica: str) -> str:
    return f"mesh.reviews.{replica}"
