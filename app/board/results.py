"""A finished turn as the board shows it."""

import msgspec
from msgspec import Struct, structs

from app.board.conversation import abridge, shorten
from app.chat.reply import Reply
from app.record import Record, Shipped, message_of

# Enough to compare answers by eye.
EXCERPT_CHARS = 1000
# Guesses. The replies that did not ship share the first, which is several long files of code. The others
# show what was asked and the step before it, without each of an agent's turns carrying its whole context.
_LONG_REPLIES_CHARS = 256_000
_LATEST_MESSAGES, _MESSAGE_CHARS = 4, 2000
# Measured: abridging takes 1 to 2 µs a kilobyte, so up to here it is a small part of a turn's cost.
_SHORT_CONVERSATION_BYTES = 2**14
# A guess, on the high side, at what Python spends on an entry besides its JSON.
_ENTRY_BYTES = 512


class Result(Struct, frozen=True, gc=False):
    """A turn's record as JSON, encoded once, with what is needed to filter it."""

    id: str
    owner: str
    tags: tuple[str, ...]
    dissent_ratio: float | None
    json: bytes
    conversation: bytes = b"null"
    """Apart from `json`, since what a caller wrote goes neither to subscribers nor to Redis."""

    @classmethod
    def of(cls, record: Record, *, watched: bool) -> "Result":
        """Unless someone watches the list of results, a long conversation is left out."""
        report, ending, caller = record.report, record.result, record.origin.caller
        tags = ("direct",) if record.direct else ("multi_agent", report.strategy)
        if isinstance(ending, Shipped):
            output, error, shipped = message_of(ending.reply), None, _text_of(ending.reply)
        else:
            output, shipped = None, ""
            error = {"code": ending.code, "cause": ending.cause, "message": ending.message}
        replies = {} if record.direct else {name: _text_of(reply) for name, reply in record.drafts.items()}
        long = {
            name: text
            for name, text in replies.items()
            if len(text) > EXCERPT_CHARS and (name, text) != (report.winner, shipped)
        }
        body = structs.asdict(report) | {
            "key": key_of(report.id),
            "created": record.created,
            "model": record.model,
            "key_name": caller.name or None,
            "status": record.status,
            "tags": tags,
            "output": output,
            "error": error,
            "review": record.review,
            "excerpts": {name: shorten(text, EXCERPT_CHARS) for name, text in replies.items()},
            "long_replies": {
                name: shorten(text, _LONG_REPLIES_CHARS // len(long)) for name, text in long.items()
            },
        }
        conversation = None
        if watched or len(record.messages) <= _SHORT_CONVERSATION_BYTES:
            conversation = abridge(record.messages, latest=_LATEST_MESSAGES, chars=_MESSAGE_CHARS)
        encode = msgspec.json.encode
        return cls(report.id, caller.id, tags, report.dissent_ratio, encode(body), encode(conversation))

    @property
    def size(self) -> int:
        return len(self.json) + len(self.conversation) + _ENTRY_BYTES

    @property
    def json_with_conversation(self) -> bytes:
        return b'%b,"conversation":%b}' % (self.json[:-1], self.conversation)


def key_of(turn_id: str) -> str:
    return f"mesh.result.{turn_id}"


def _text_of(reply: Reply) -> str:
    text = reply.text or reply.refusal
    if not reply.calls:
        return text
    return "\n".join(filter(None, (text, *(f"{call.name}({call.arguments})" for call in reply.calls))))
