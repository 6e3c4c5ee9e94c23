"""The board of several replicas, joined through Redis or Valkey.

Results are stored and published. Reviews are not stored: a paused turn lives and dies with the replica that
holds its caller's connection, so the others ask that replica, and it alone says which verdict came first.
"""

import asyncio
import contextlib
import secrets

import msgspec
import structlog
from msgspec import Struct
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from app.board.local import Board
from app.board.results import Backlog, Result, key_of
from app.board.reviews import Paused, Ruling, Verdict
from app.chat.memory import MemoryBudget
from app.config.values import ConfigError
from app.errors import GatewayError
from app.record import Record

log = structlog.get_logger()

# All guesses. A Redis on the same network answers within milliseconds.
_TIMEOUT_S = 2
_RECONNECT_S = 1
_OUTBOX_BYTES = 16 * 2**20
_CONNECTIONS = 32
# A turn does not wait for Redis, so its caller can reach another replica before its result does.
_LOOK_AFTER_S = (0, 0.01, 0.04, 0.15, 0.3, 0.5)
_DOWN = (RedisError, OSError)


class _Posted(Struct, tag=True):
    sender: str
    result: Result


class _Query(Struct, tag=True):
    """Asks every replica for its paused turns or, with a verdict, to settle one."""

    id: str
    verdict: tuple[str, Verdict, str] | None


class _Response(Struct, tag=True):
    query: str
    paused: list[Paused] = []
    ruling: Ruling = Ruling.NOT_WAITING


_encode = msgspec.msgpack.encode
_MESSAGES = msgspec.msgpack.Decoder(_Posted | _Query | _Response)


def _client(url: str) -> Redis:
    try:
        # A burst of look-ups queues for a connection, where the default pool would fail them.
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=_TIMEOUT_S,
            socket_timeout=_TIMEOUT_S,
            socket_connect_timeout=_TIMEOUT_S,
            # One immediate retry replaces a connection that went stale when Redis restarted.
            retry=Retry(NoBackoff(), 1),
        )
        # This opens no socket, and is where an unknown option shows.
        pool.make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, RedisError):
        # The library's own words may quote the password.
        raise ConfigError(
            "server.redis_url: its port or an option is not valid (in a password, write / ? # as %2F %3F %23)"
        ) from None
    return Redis.from_pool(pool)


class SharedBoard(Board):
    def __init__(self, result_ttl_s: float, memory: MemoryBudget, url: str) -> None:
        super().__init__(result_ttl_s, memory)
        self.shared = False
        self._id = secrets.token_hex(8)
        self._redis = _client(url)
        # Channels span a server's databases, and deployments on different databases must stay apart.
        self._channel = f"mesh.board.{self._redis.connection_pool.connection_kwargs.get('db', 0)}"
        self._outbox = Backlog(_OUTBOX_BYTES)
        self._queries: dict[str, asyncio.Queue[_Response]] = {}

    async def run(self) -> None:
        try:
            await asyncio.gather(super().run(), self._keep_in_touch())
        finally:
            await self._redis.aclose()

    def post(self, record: Record) -> Result:
        result = super().post(record)
        if self.shared:
            self._outbox.push(result)
        return result

    async def result(self, turn_id: str) -> Result | None:
        if (result := await super().result(turn_id)) or not self.shared:
            return result
        with contextlib.suppress(*_DOWN, ValueError):
            for pause_s in _LOOK_AFTER_S:
                await asyncio.sleep(pause_s)
                if isinstance(stored := await self._redis.get(key_of(turn_id)), bytes):
                    return msgspec.msgpack.decode(stored, type=_Posted).result
        return None

    async def paused(self) -> list[Paused]:
        responses, _ = await self._ask_all(None)
        everywhere = [
            *self.reviews.paused(),
            *(paused for response in responses for paused in response.paused),
        ]
        return list({paused.id: paused for paused in everywhere}.values())

    async def settle(self, turn_id: str, verdict: Verdict, reviewer: str) -> Ruling:
        if (ruling := await super().settle(turn_id, verdict, reviewer)) is not Ruling.NOT_WAITING:
            return ruling
        responses, all_heard = await self._ask_all((turn_id, verdict, reviewer))
        ruling = next((r.ruling for r in responses if r.ruling is not Ruling.NOT_WAITING), ruling)
        if ruling is Ruling.NOT_WAITING and not all_heard:
            message = "The turn is not on this replica, and not every other one could be reached."
            raise GatewayError(503, "replicas_unreachable", message, retry_after_s=_RECONNECT_S)
        return ruling

    async def _ask_all(self, verdict: tuple[str, Verdict, str] | None) -> tuple[list[_Response], bool]:
        """The replicas' responses, and whether none is missing that could matter."""
        if not self.shared:
            return [], False
        query, responses = _Query(secrets.token_hex(8), verdict), []
        inbox = self._queries[query.id] = asyncio.Queue()
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                for _ in range(await self._redis.publish(self._channel, _encode(query))):
                    responses.append(await inbox.get())
                    if responses[-1].ruling is not Ruling.NOT_WAITING:
                        break  # the turn's own replica has spoken, so a stuck one need not be waited for
        except _DOWN:
            return responses, False
        finally:
            del self._queries[query.id]
        return responses, True

    async def _keep_in_touch(self) -> None:
        warned = False
        while True:
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._listen())
                    group.create_task(self._send())
            except* _DOWN as failures:
                if self.shared or not warned:
                    log.warning("redis_down", reason=str(failures.exceptions[0]))
                self.shared, warned = False, True
            await asyncio.sleep(_RECONNECT_S)

    async def _send(self) -> None:
        while True:
            _, results = await self._outbox.take()
            batch = self._redis.pipeline(transaction=False)
            for result in results:
                posted = _encode(_Posted(self._id, result))
                batch.set(key_of(result.id), posted, px=max(1, round(self.results.ttl_s * 1000)))
                batch.publish(self._channel, posted)
            await batch.execute()

    async def _listen(self) -> None:
        async with self._redis.pubsub() as subscription:
            await subscription.subscribe(self._channel)
            pinged = False
            while True:
                message = await subscription.get_message(timeout=_TIMEOUT_S)
                if message is None:
                    # A partition closes no socket, so quiet is checked.
                    if pinged:
                        raise TimeoutError("Redis does not answer")
                    await subscription.ping()
                elif message["type"] == "subscribe":
                    self.shared = True
                    log.info("redis_up")
                elif message["type"] == "message":
                    await self._receive(message["data"])
                pinged = message is None

    async def _receive(self, data: bytes) -> None:
        try:
            message = _MESSAGES.decode(data)
        except ValueError:
            log.warning("redis_message_unreadable")
            return
        match message:
            case _Posted(sender, result) if sender != self._id:
                self.results.announce(result)
            case _Query(query, None):
                await self._redis.publish(self._channel, _encode(_Response(query, self.reviews.paused())))
            case _Query(query, verdict) if verdict:
                await self._redis.publish(
                    self._channel, _encode(_Response(query, ruling=self.reviews.settle(*verdict)))
                )
            case _Response(query) if query in self._queries:
                self._queries[query].put_nowait(message)
