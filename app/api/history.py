"""The routes of the journal: past turns, and feedback on them."""

import time
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Query, Request, Response

from app.api.http import json_response, read_body
from app.engine.gateway import Gateway
from app.errors import GatewayError, invalid
from app.journal import turns
from app.journal.feedback import FeedbackBody
from app.journal.history import Filters, StoredTurn
from app.journal.journal import Journal
from app.journal.since import read_since

FEEDBACK_PATH = "/v1/mesh/turns/{id}/feedback"
# A page of this many is read and encoded in about 15 ms.
MAX_PAGE = 1000
# PostgreSQL refuses a NUL in text.
_Text = Annotated[str | None, Query(pattern=r"^[^\x00]*$")]


def add_history_routes(app: FastAPI, gateway: Gateway) -> None:
    def journal() -> Journal:
        if gateway.journal is None:
            raise GatewayError(
                404, "journal_off", "This gateway keeps no journal; see `url` under [journal]."
            )
        return gateway.journal

    @app.get("/v1/mesh/turns")
    async def list_turns(
        request: Request,
        model: _Text = None,
        key: _Text = None,
        min_dissent: Annotated[float | None, Query(ge=0, le=1)] = None,
        needs_review: bool | None = None,
        degraded: bool | None = None,
        since: str | None = None,
        after: _Text = None,
        limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50,
    ) -> Response:
        """The caller's turns, or all of them for an admin, newest first."""
        try:
            start = read_since(since, time.time()) if since else None
        except ValueError as error:
            raise invalid(f"since: {error}") from None
        filters = Filters(model or None, key or None, min_dissent, needs_review, degraded, start)
        found = await turns.page(journal(), request.state.caller, filters, after or None, limit + 1)
        data = [_shown(turn) for turn in found[:limit]]
        return json_response({"data": data, "has_more": len(found) > limit, "keep_text": journal().keep_text})

    @app.get("/v1/mesh/turns/{id}")
    async def get_turn(request: Request, id: str) -> Response:
        """One turn, with its conversation and replies where text is kept."""
        return json_response(_shown(await turns.one(journal(), request.state.caller, id)))

    @app.post(FEEDBACK_PATH)
    async def give_feedback(request: Request, id: str) -> Response:
        """Say which workers were right, or what the right answer was. The latest feedback stands."""
        caller = request.state.caller
        trusted = gateway.settings.trusts(caller)
        body = await read_body(request, msgspec.json.Decoder(FeedbackBody).decode)
        feedback = await turns.give_feedback(journal(), caller, id, body, trusted=trusted)
        return json_response({"id": id} | msgspec.structs.asdict(feedback))


def _shown(turn: StoredTurn) -> dict[str, Any]:
    """The fields of `mesh` also stand at the top, as in a result or a review, so one reader suits all."""
    account, text = turn.account, turn.text
    del account["ballot"]
    account |= {"feedback": turn.feedback, "text_kept": account["question"] is not None}
    if text:
        account |= {"messages": text.messages, "output": text.output}
        if account["error"]:
            account["error"]["message"] = text.error
        for worker in account["mesh"]["workers"]:
            if worker["name"] in text.replies:
                worker["message"] = text.replies[worker["name"]]
    return {**account["mesh"], **account}
