"""What a worker's refusals have shown, so that a request like a refused one is changed beforehand.

A refusal shows little: that these settings, together, were not taken then. So a lesson holds only for the
same key, settings and kinds of attachment, and only for a while. A request that no lesson covers costs one
more round trip at worst, while one that a lesson covers wrongly loses a setting unnoticed.
"""

import hashlib
from collections import OrderedDict

import msgspec
from msgspec import Struct

from app.chat.request import Request
from app.upstream.changes import CAPS, Changes, Fields, LeaveOut, SetTo

# A guess: long enough that few of an agent's turns pay for a refusal, and short enough to notice an upgrade.
LESSON_LASTS_S = 600
# Per worker. A lesson is two digests and some short field names, 4 kB at most, so this is 2 MB at most.
_MAX_LESSONS = 512
# These differ from one request of a program to the next. Their values count only in a lesson about them.
_VARYING = frozenset({"max_tokens", "seed", "user", "prompt_cache_key", "safety_identifier", "metadata"})
# How an encoded history shows that it has each kind of attachment.
_ATTACHMENTS = (b'"image_url":', b'"input_audio":', b'"video_url":', b'"file":')


class Situation:
    """What a refusal may have depended on."""

    def __init__(self, caller: str, request: Request, fields: Fields) -> None:
        """`fields` are the request's before any change."""
        self.fields, self.prompt_chars = fields, request.chars
        # Whether tools are offered counts, and not which.
        settings = {key: None if key in _VARYING or key == "tools" else v for key, v in fields.items()}
        self.digest = _digest([caller, settings, _attachments(request)])


class _Lesson(Struct, frozen=True):
    changes: Changes
    refused_values: bytes
    """A digest of the varying fields that the changes overrule."""
    least_chars: int
    """A token cap may be refused for the room that the prompt leaves, so a shorter prompt is not covered."""
    expires_at: float

    def covers(self, situation: Situation) -> bool:
        same_values = self.refused_values == _values(self.changes, situation.fields)
        return same_values and situation.prompt_chars >= self.least_chars


class Lessons:
    """One worker's."""

    def __init__(self) -> None:
        self._lessons: OrderedDict[bytes, _Lesson] = OrderedDict()
        """By the digest of their situation, oldest first."""

    def __bool__(self) -> bool:
        return bool(self._lessons)

    def recall(self, situation: Situation, now: float) -> Changes:
        while self._lessons and next(iter(self._lessons.values())).expires_at <= now:
            self._lessons.popitem(last=False)
        lesson = self._lessons.get(situation.digest)
        return lesson.changes if lesson and lesson.covers(situation) else ()

    def learn(self, situation: Situation, changes: Changes, now: float) -> None:
        """The server has taken a request with these changes, and refused it without."""
        least_chars = situation.prompt_chars if "max_tokens" in _overruled(changes) else 0
        self.forget(situation)
        self._lessons[situation.digest] = _Lesson(
            changes, _values(changes, situation.fields), least_chars, now + LESSON_LASTS_S
        )
        if len(self._lessons) > _MAX_LESSONS:
            self._lessons.popitem(last=False)

    def forget(self, situation: Situation) -> None:
        self._lessons.pop(situation.digest, None)


def _attachments(request: Request) -> list[bool]:
    """Searching a large history would stall other turns, but its images have been counted already."""
    if request.is_large:
        return [request.images > 0]
    return list(map(bytes(request.encoded_messages).__contains__, _ATTACHMENTS))


def _values(changes: Changes, fields: Fields) -> bytes:
    return _digest({name: fields.get(name) for name in _overruled(changes) & _VARYING})


def _overruled(changes: Changes) -> set[str]:
    names = {change.field for change in changes if isinstance(change, LeaveOut | SetTo)}
    return {"max_tokens" if name in CAPS else name for name in names}


def _digest(value: object) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).digest()
