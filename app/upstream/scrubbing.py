"""Makes an upstream's words fit for the log, by taking out whatever a caller may have written."""

import re

import msgspec

from app.chat.request import Request
from app.upstream.changes import REQUEST_FIELDS, Change

_REASON_CHARS = 300
# Searching this much for each word of a reason takes about 5 ms. Past it, only `_ERROR_WORDS` are shown.
_MOST_SEARCHED_BYTES = 2**19
# So many words in a row that are also in the request are a quotation, however common each is.
_QUOTATION_WORDS = 3
_GAP = "…"

# What errors are made of. These tell nothing of a prompt, and a long one holds most of them by chance.
_ERROR_WORDS = REQUEST_FIELDS | frozenset(
    """a above after allowed an and are argument arguments array as assistant at be because been before below
    between blocked body but by cache_control call calls can cannot content context credits default do does
    empty enabled equal error exceed exceeded exceeds expected extra extra_content failed fewer field fields
    filter flagged for forbidden format found from function greater has have http image in input inputs
    instead invalid is it json key large least length less limit long many maximum message messages metadata
    minimum missing model more most must name no none not null number object of on only or output parameter
    parameters permitted please policy prompt property provider range reasoning reasoning_content
    reasoning_details request requested required requires role schema set should size string support supported
    system than that the thinking this to token tokens too tool top_k type unable unexpected unknown
    unrecognized unsupported use valid validation value values was when with without you your
    chat_template_kwargs""".split()
)
_WORD = re.compile(r"[\w\\]+")
# Text in quotes, or from the start of markup or JSON to the end, is material: the caller's or the model's.
_MATERIAL = re.compile(r"""(?<!\w)(['"`]).*?(?:\1(?!\w)|$)|(?:\{|<\S|raw=|at pos \d+:).*""", re.DOTALL)
_GAPS = re.compile(rf"{_GAP}(?:\W*{_GAP})+")


class Scrubber:
    def __init__(self, request: Request) -> None:
        parts = (request.encoded_messages, request.encoded_tools, msgspec.json.encode(request.params))
        searchable = sum(map(len, parts)) <= _MOST_SEARCHED_BYTES
        self._written = b"\n".join(parts).lower() if searchable else None

    def scrub(self, message: str) -> str:
        message = " ".join(message[:_REASON_CHARS].split())
        words = list(_WORD.finditer(message))
        material = [found.span() for found in _MATERIAL.finditer(message)]
        hidden = {
            index
            for index, word in enumerate(words)
            if word[0].lower() not in _ERROR_WORDS
            and (
                any(start <= word.start() < end for start, end in material) or self._may_have_written(word[0])
            )
        }
        for index, (first, last) in enumerate(zip(words, words[_QUOTATION_WORDS - 1 :], strict=False)):
            if self._written and message[first.start() : last.end()].lower().encode() in self._written:
                hidden.update(range(index, index + _QUOTATION_WORDS))
        shown = iter(_GAP if index in hidden else word[0] for index, word in enumerate(words))
        # Signs beyond ASCII, such as emoji, are no words, and are the caller's as likely as not.
        return _GAPS.sub(_GAP, re.sub(r"[^ -~]", _GAP, _WORD.sub(lambda _: next(shown), message)))

    def describe(self, change: Change) -> str:
        """A field's name may be the caller's own invention."""
        field: str = getattr(change, "field", "")
        return str(change).replace(field, _GAP, 1) if field and field not in _ERROR_WORDS else str(change)

    def _may_have_written(self, word: str) -> bool:
        """A server may change a word's case, escape it, cut it short, or join it to a word of its own."""
        if self._written is None or not word.isascii() or "\\" in word:
            return True
        pieces = [piece for piece in word.lower().split("_") if piece and piece not in _ERROR_WORDS]
        return any(piece.encode() in self._written for piece in pieces or [word.lower()])
