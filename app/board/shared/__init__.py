"""The board of several replicas, joined through Redis or Valkey."""

import asyncio

import msgspec
import structlog

from app.board.local import Board
from app.board.results import Result
from app.board.reviews import Paused, Ruling, Verdict
from app.board.shared.link import DOWN, TIMEOUT_S, Link, deadline
from app.board.shared.results import Bulletin, ResultExchange
from app.board.shared.reviews import Query, Response, ReviewExchange
from app.caller import Caller
from app.chat.memory import MemoryBudget
from app.errors import GatewayError
from app.record import Record

log = structlog.get_logger()

# A guess: soon enough for a person who waits to give a verdict.
_RECONNECT_S = 1
_MESSAGES = msgspec.msgpack.Decoder(Bulletin | Query | Response)


class SharedBoard(Board):
    def __init__(self, result_ttl_s: float, memory: MemoryBudget, url: str) -> None:
        super().__init__(result_ttl_s, memory)
        self.shared = False
        self._link = Link(url)
        self._result_exchange = ResultExchange(self._link, self.results)
        self._review_exchange = ReviewExchange(self._link, self.reviews)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(super().run())
                group.create_task(self._keep_in_touch())
        finally:
            self.shared = False
            await self._link.redis.aclose()

    def post(self, record: Record) -> Result:
        result = super().post(record)
        self._result_exchange.post(result)
        return result

    async def result(self, turn_id: str) -> Result | None:
        if (result := await super().result(turn_id)) or not self.shared:
            return result
        return await self._result_exchange.look_up(turn_id)

    async def paused(self) -> tuple[list[Paused], bool]:
        elsewhere, confirmed = await self._review_exchange.paused_elsewhere() if self.shared else ([], False)
        return [*self.reviews.paused(), *elsewhere], confirmed

    async def settle(self, turn_id: str, verdict: Verdict, reviewer: Caller) -> Ruling:
        if (ruling := await super().settle(turn_id, verdict, reviewer)) is not Ruling.NOT_WAITING:
            return ruling
        if self.shared and (
            found := await self._review_exchange.settle_elsewhere(turn_id, verdict, reviewer)
        ):
            return found
        message = "The turn is not on this replica, and not every other one could be reached."
        raise GatewayError(503, "replicas_unreachable", message, retry_after_s=_RECONNECT_S)

    async def _keep_in_touch(self) -> None:
        warned = False
        while True:
            try:
                async with asyncio.TaskGroup() as group:
                    await self._listen(group)
            except* DOWN as failures:
                if self.shared or not warned:
                    log.warning("redis_down", reason=str(failures.exceptions[0]) or "Redis does not answer")
                self.shared, warned = False, True
            await asyncio.sleep(_RECONNECT_S)

    async def _listen(self, group: asyncio.TaskGroup) -> None:
        """Once Redis has answered, the rest of the sharing starts in `group`."""
        async with self._link.redis.pubsub() as subscription:
            async with deadline():
                await subscription.subscribe(self._link.to_all, self._link.to(self._link.replica))
                await subscription.get_message(timeout=None)
            self.shared = True
            log.info("redis_up")
            group.create_task(self._result_exchange.keep_sending())
            group.create_task(self._result_exchange.keep_receiving())
            group.create_task(self._review_exchange.keep_copying())
            pinged = False
            while True:
                message = await subscription.get_message(timeout=TIMEOUT_S)
                if message is None:
                    # A partition closes no socket, so a quiet connection is tested.
                    if pinged:
                        raise TimeoutError
                    await subscription.ping()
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
            case Bulletin():
                self._result_exchange.hear(message)
            case Query():
                await self._review_exchange.answer(message)
            case Response():
                self._review_exchange.hear(message)
