"""What a caller can do with past turns: list them, open one, and say who was right."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

import msgspec
import peewee

from app.caller import Caller
from app.errors import GatewayError, invalid
from app.journal.feedback import Feedback, FeedbackBody, Replies, label_for
from app.journal.history import Filters, StoredTurn, find_page, find_turn, store_feedback
from app.journal.journal import WRITE_EVERY_S, Journal, unavailable
from app.journal.labels import store_labels
from app.pool.trust import Ballot

T = TypeVar("T")


async def page(
    journal: Journal, caller: Caller, filters: Filters, after: str | None, limit: int
) -> list[StoredTurn]:
    return await _found(journal, lambda _: find_page(journal.store, caller, filters, after, limit))


async def one(journal: Journal, caller: Caller, turn_id: str) -> StoredTurn:
    # PostgreSQL refuses a NUL in text. No id has one, nor what it is replaced with.
    return await _found(journal, lambda _: find_turn(journal.store, caller, turn_id.replace("\0", "?")))


async def give_feedback(
    journal: Journal, caller: Caller, turn_id: str, body: FeedbackBody, *, trusted: bool
) -> Feedback:
    """Only `trusted` feedback teaches the mesh, or replaces what earlier feedback taught."""
    recent = journal.recent.get(turn_id)
    turn = await one(journal, caller, turn_id)
    right, unsure = (_named(turn, body.right), []) if body.right is not None else _graded(turn, recent, body)
    ballot = msgspec.convert(turn.account["ballot"], Ballot)
    teaches = trusted and not turn.account["direct"] and bool(ballot.groups)
    feedback = Feedback(right, unsure, caller.name or None, time.time(), teaches)

    def store(database: peewee.Database) -> None:
        with database.atomic():
            store_feedback(database, turn_id, feedback)
            if teaches:
                store_labels(turn.account["model"], {turn_id: label_for(ballot, feedback)}, database)

    await journal.ask(store)
    if teaches:
        journal.labels.announce()
    return feedback


async def _found(journal: Journal, find: Callable[[peewee.Database], T | None]) -> T:
    """Another key's turn gets the same answer as one that never was, after the same wait."""
    found = await journal.ask(find)
    if found is None and journal.shared:
        await asyncio.sleep(2 * WRITE_EVERY_S)  # the replica that ran it may not have written it yet
        found = await journal.ask(find)
    if found is not None:
        return found
    if not journal.up:
        raise unavailable()  # it may be among those that wait
    raise GatewayError(404, "not_found", "There is no such turn, or it is older than keep_days.")


def _named(turn: StoredTurn, names: list[str]) -> list[str]:
    voters = [worker["name"] for worker in turn.account["mesh"]["workers"] if worker["status"] == "answered"]
    for name in names:
        if name not in voters:
            raise invalid(f"right: {name[:100]!r} gave no answer in this turn. These did: {voters}.")
    return [name for name in voters if name in names]


def _graded(turn: StoredTurn, recent: Replies | None, body: FeedbackBody) -> tuple[list[str], list[str]]:
    replies = Replies.stored(turn.text) if turn.text else recent
    if replies is None:
        raise GatewayError(
            409,
            "text_not_kept",
            "This turn's replies are gone, so `answer` cannot be compared with them. Without keep_text they "
            "last for result_ttl, on the replica that ran the turn. Send `right`, with the workers' names.",
        )
    right, unsure = replies.grade(body.answer_text)
    if unsure and len(unsure) == len(replies.texts):
        raise GatewayError(
            422,
            "cannot_tell",
            "The rules cannot tell whether any of the replies gives that answer. "
            "Send `right`, with the names of the workers that were right.",
        )
    return right, unsure
