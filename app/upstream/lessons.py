"""What a worker's refusals have shown, so that a request like a refused one is changed beforehand.

A refusal shows little: that these settings, together, were not taken then. So a lesson holds only for the
same key and the same settings, and only for a while. A request that no lesson covers costs one more round
trip at worst, while one that a lesson covers wrongly loses a setting unnoticed.
"""

import hashlib
from collections import OrderedDict

import msgspec
from msgspec import Struct

from app.upstream.changes import CAPS, Changes, Fields, LeaveOut, SetTo

# A guess: long enough that few of an agent's turns pay for a refusal, and short enough to notice an upgrade.
LESSON_LASTS_S = 600
# Per worker. A lesson is two digests and some short field names, 4 kB at most, so this is 2 MB at most.
_MAX_LESSONS = 512
# These differ from one request of a program to the next. Their values count only in a lesson about them.
_VARYING = frozenset({"max_tokens", "seed", "user", "prompt_cache_key", "safety_identifier", "metadata"})


class _Lesson(Struct, frozen=True):
    changes: Changes
    refused_values: bytes
    """A digest of the varying fields that the changes overrule."""
    least_chars: int
    """A token cap may be refused for the room that the prompt leaves, so a shorter prompt is not covered."""
    expires_at: float


class Lessons:
    """One worker's. `fields` are always a request's before any change, and `chars` is its prompt's length."""

    def __init__(self) -> None:
        self._lessons: OrderedDict[bytes, _Lesson] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._lessons)

    def recall(self, caller: str, fields: Fields, chars: int, now: float) -> Changes:
        while self._lessons and next(iter(self._lessons.values())).expires_at <= now:
            self._lessons.popitem(last=False)
        lesson = self._lessons.get(_settings(caller, fields)) if self._lessons else None
        if (
            lesson
            and chars >= lesson.least_chars
            and lesson.refused_values == _values(lesson.changes, fields)
        ):
            return lesson.changes
        return ()

    def learn(self, caller: str, fields: Fields, chars: int, now: float, changes: Changes) -> None:
        """The server has taken a request with these changes, and refused it without."""
        settings = _settings(caller, fields)
        least_chars = chars if "max_tokens" in _overruled(changes) else 0
        self._lessons[settings] = _Lesson(
            changes, _values(changes, fields), least_chars, now + LESSON_LASTS_S
        )
        self._lessons.move_to_end(settings)
        if len(self._lessons) > _MAX_LESSONS:
            self._lessons.popitem(last=False)

    def forget(self, caller: str, fields: Fields) -> None:
        self._lessons.pop(_settings(caller, fields), None)


def _settings(caller: str, fields: Fields) -> bytes:
    """Whether tools are offered counts, and not which."""
    return _digest([caller, {k: None if k in _VARYING or k == "tools" else v for k, v in fields.items()}])


def _values(changes: Changes, fields: Fields) -> bytes:
    return _digest({name: fields.get(name) for name in _overruled(changes) & _VARYING})


def _overruled(changes: Changes) -> set[str]:
    names = {change.field for change in changes if isinstance(change, LeaveOut | SetTo)}
    return {"max_tokens" if name in CAPS else name for name in names}


def _digest(value: object) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).digest()
