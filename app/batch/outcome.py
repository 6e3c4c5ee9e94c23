"""What a row keeps of its turn."""

from typing import Any

import msgspec
from msgspec import Struct

from app.chat.reply import Fault


class Outcome(Struct, omit_defaults=True):
    answer: str | None = None
    dissent: float | None = None
    needs_review: bool | None = None
    disputed_fields: list[str] = []
    p_correct: float | None = None
    cost: float | None = None
    error: str | None = None
    turn_id: str | None = None
    degraded: bool = False
    workers: list[str] = []


class _Field(Struct):
    dissent_ratio: float | None = None
    values: list[Any] = []


class _Worker(Struct):
    name: str
    reason: str | None = None


class _Mesh(Struct):
    id: str | None = None
    dissent_ratio: float | None = None
    needs_review: bool | None = None
    degraded: bool = False
    gate: str | None = None
    fields: dict[str, _Field] | None = None
    p_correct: float | None = None
    cost: float | None = None
    workers: list[_Worker] = []


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class Problem(Struct):
    message: str = ""
    code: str | int | None = None


class Body(Struct):
    """The parts of a chat completion, or of an error, that are read."""

    choices: list[_Choice] = []
    error: Problem | None = None
    mesh: _Mesh | None = None

    @property
    def strong_worker_was_overloaded(self) -> bool:
        """It was busy, slow or rate limited, which the caller sees as a 200 with a weaker answer."""
        if not (self.mesh and self.mesh.degraded):
            return False
        reasons = {worker.reason for worker in self.mesh.workers}
        return self.mesh.gate == "expired" or bool(reasons & {Fault.BUSY, Fault.THROTTLED})


_DECODER = msgspec.json.Decoder(Body)
_UNFINISHED = {
    "length": "length: The answer was cut off at the token limit.",
    "content_filter": "content_filter: A filter withheld the answer.",
}


def read_body(content: bytes) -> Body:
    """Empty for what a gateway would not send, such as a proxy's error page."""
    try:
        return _DECODER.decode(content)
    except ValueError:
        return Body()


def outcome_of(status: int, body: Body, *, wants_json: bool) -> Outcome:
    mesh, error = body.mesh or _Mesh(), _error(status, body, wants_json)
    return Outcome(
        answer=None if error else (body.choices[0].message.content or "").strip(),
        dissent=mesh.dissent_ratio,
        # A row with no answer must not pass a filter for rows that need no review.
        needs_review=(mesh.needs_review or None) if error else mesh.needs_review,
        disputed_fields=[
            name
            for name, field in (mesh.fields or {}).items()
            if field.dissent_ratio or (field.dissent_ratio is None and len(field.values) > 1)
        ],
        p_correct=mesh.p_correct,
        cost=mesh.cost,
        error=error,
        turn_id=mesh.id,
        degraded=mesh.degraded,
        workers=sorted(worker.name for worker in mesh.workers),
    )


def _error(status: int, body: Body, wants_json: bool) -> str | None:
    if body.error:
        return f"{body.error.code or status}: {body.error.message}"
    if not body.choices:
        return f"{status}: The response is not a gateway's."
    choice = body.choices[0]
    if choice.message.refusal:
        return f"refusal: {choice.message.refusal}"
    if choice.finish_reason in _UNFINISHED:
        return _UNFINISHED[choice.finish_reason]
    if not (choice.message.content or "").strip():
        return "empty: The answer has no text."
    if wants_json:
        # A mesh checks the format itself, but a worker that is asked by its own name is passed through.
        try:
            msgspec.json.decode(choice.message.content or "")
        except (ValueError, RecursionError):
            return "bad_format: The answer is not JSON."
    return None
