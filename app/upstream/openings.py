"""Whether a worker's replies begin inside reasoning, because its chat template writes the `<think>`.

If they do, nothing is relayed before `</think>`. A prompt or a setting can change how a reply opens, so what
one key's replies show is never applied to another key's, or to requests that steer reasoning differently.
"""

from collections import defaultdict
from dataclasses import dataclass

from app.chat.request import Request

# Request fields that can turn reasoning on or off. A JSON grammar leaves no room for it.
_STEERING = frozenset(
    {
        "response_format",
        "chat_template_kwargs",
        "enable_thinking",
        "reasoning",
        "reasoning_effort",
        "thinking",
    }
)
# Holding back a reply that is plain text is too costly to risk on one odd reply.
_REPLIES_TO_EXPECT = 2


@dataclass(slots=True)
class Openings:
    """How the whole replies to one kind of request have opened."""

    _in_thought_in_a_row: int = 0
    _ever_plain: bool = False

    def note(self, *, in_thought: bool) -> None:
        self._in_thought_in_a_row = self._in_thought_in_a_row + 1 if in_thought else 0
        self._ever_plain |= not in_thought

    def expect_thought(self, *, known_to_think: bool) -> bool:
        """A model that is known for it is expected to, unless its last reply was plain."""
        if known_to_think:
            return self._in_thought_in_a_row > 0 or not self._ever_plain
        return self._in_thought_in_a_row >= _REPLIES_TO_EXPECT


class OpeningsByKind:
    """One worker's. Its size is bounded by the configured keys, times the combinations of a few fields."""

    def __init__(self) -> None:
        self._kinds: defaultdict[tuple[str, frozenset[str]], Openings] = defaultdict(Openings)

    def of(self, caller: str, request: Request) -> Openings:
        return self._kinds[caller, _STEERING.intersection(request.params)]
