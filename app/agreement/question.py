"""Reads a conversation: what it asks, what it offers, and which words a reply would merely be repeating."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from app.agreement.offers import find_labels, find_options, find_tags
from app.agreement.patterns import pattern
from app.agreement.quantities import Quantity
from app.agreement.text import WINDOW, both_ends, clean, sentences
from app.agreement.tokens import Token, figure_at, show, stem, tokenise
from app.agreement.units import Unit, find_unit
from app.agreement.words import LANGUAGES, NO, POLES, YES, word_set
from app.chat.cache import cached_property
from app.chat.history import Message, text_of

# An agent may send megabytes. What matters stands at the start of a message or, more often, at its end, and
# in the last few messages. All three are guesses.
_HEAD, _TAIL, _RECENT_MESSAGES = 1000, 3000, 6

_WORD = pattern(r"\w+")
_AUXILIARIES = word_set("is are was were am do does did has have can could will would should shall may must")
_QUESTION_WORDS = word_set("what which who whom whose where when why how")
# "Can you name a bird?" asks for more than a yes, and a yes to "Are you sure?" may go on either way.
_ABOUT_THE_MODEL = pattern(r"(?i)\w+ you\b")
_SEEKS_NAME = pattern(
    r"(?i)\b(?:who|where|which|what(?! (?:should|can|do|happens)))\b|^name |什么|哪|谁|誰|どこ|何"
)
_AUTHORSHIP = word_set("wrote painted composed discovered invented directed")
_SECOND_QUESTION = pattern(r"(?i)\b(?:and|then|also),? (?:if so,? )?(?:what|which|who|where|when|how)\b")
_VERBATIM = pattern(
    r"(?i)\b(?:translat|rewrit|proofread|spell|capitali[sz]|(?:upper|lower) ?case|punctuat|gramma|password)"
)
_SHOWS_CODE = pattern(r"\b(?:def \w+|print|console\.log|function \w*)\(")
_ASKS_OUTPUT = pattern(r"(?i)\boutput\b|\bwhat\b[^?\n]*\b(?:return|print|show)")
_ORDERED = pattern(r"(?i)\b(?:sort|rank|order|arrange)")


class Question:
    """What the readers need to know about a conversation. Each part is worked out when it is first used."""

    def __init__(
        self,
        messages: Sequence[Message],
        *,
        labels: Sequence[str] = (),
        vote_on: Sequence[str] = (),
        schema: dict[str, Any] | None = None,
    ) -> None:
        self.vote_on, self.schema, self._given_labels = tuple(vote_on), schema, tuple(labels)
        self.system = _text(messages[0]) if messages and messages[0]["role"] == "system" else ""
        self.recent = [
            (message["role"], text)
            for message in messages[-_RECENT_MESSAGES:]
            if message["role"] != "system" and (text := _text(message))
        ]
        # An agent's task, or the form that a chat set at its start, may lie far back.
        first = next((message for message in messages[:2] if message["role"] == "user"), None)
        if first and len(messages) > _RECENT_MESSAGES + bool(self.system):
            self.recent.insert(0, ("user", _text(first)))
        asked = [text for role, text in self.recent if role == "user"]
        self.text = clean(asked[-1]) if asked else ""
        """The last user message."""
        self.instructions = "\n".join([self.system, *asked])
        self.options, self._before_options = find_options(self.text)
        self.tags = find_tags(self.instructions)

    @cached_property
    def ask(self) -> str:
        """The last sentence with a question mark, else the last one."""
        text = self._before_options
        end = text.rfind("?") + 1 or len(text)
        return (sentences(text[max(0, end - WINDOW) : end]) or [""])[-1]

    @cached_property
    def ask_words(self) -> list[str]:
        return _WORD.findall(self.ask.lower())

    @cached_property
    def language(self) -> str | None:
        """None if it is none of those whose numbers can be read."""
        words = set(_WORD.findall(self.text[-WINDOW:].lower()))
        best = max(LANGUAGES, key=lambda language: len(LANGUAGES[language] & words))
        if len(LANGUAGES[best] & words) > (best != "en"):
            return best
        return "en" if self.text.isascii() else None

    @cached_property
    def _tokens(self) -> list[Token]:
        # Reading tokens is the slowest step, and a word problem is seldom longer than this.
        return tokenise(both_ends(self._before_options, WINDOW, WINDOW), self.language)

    @cached_property
    def _ask_tokens(self) -> list[Token]:
        return self._tokens if self.ask == self.text else tokenise(self.ask, self.language)

    @cached_property
    def numbers(self) -> list[Quantity]:
        return [token for token in self._tokens if isinstance(token, Quantity)]

    @cached_property
    def figures(self) -> set[tuple[float, object]]:
        return {figure for at in range(len(self._tokens)) for figure in figure_at(self._tokens, at)}

    @cached_property
    def variables(self) -> set[str]:
        return {term for term in self.asked_terms if len(term) == 1 and term.isalpha() and term not in "ai"}

    @cached_property
    def spaced_ask(self) -> str:
        return f" {' '.join(map(show, self._ask_tokens)).lower()} "

    @cached_property
    def terms(self) -> frozenset[str]:
        """The stems of the whole message."""
        return frozenset(stem(token) for token in self._tokens if isinstance(token, str))

    @cached_property
    def asked_terms(self) -> tuple[str, ...]:
        """The stems of the asking sentence, in order."""
        return tuple(stem(token) for token in self._ask_tokens if isinstance(token, str))

    @cached_property
    def implied_units(self) -> frozenset[Unit]:
        """The units that a bare number would be in: the one asked for, or the only one of its kind."""
        units = [unit for token in self._tokens if (unit := _unit_of(token))]
        named = [unit for token in self._ask_tokens if isinstance(token, str) and (unit := _unit_of(token))]
        asked = named[:1] if "many" in self.ask_words else named[-1:]
        if "old" in self.ask_words or "age" in self.ask_words:
            asked += filter(None, [find_unit("year")])
        dimensions = [unit.dimension for unit in set(units)]
        return frozenset(asked + [unit for unit in units if dimensions.count(unit.dimension) == 1])

    @cached_property
    def labels(self) -> list[tuple[tuple[str, ...], bool]]:
        """Each set of labels in lower case, and whether the caller acts on the label alone.

        "Reply APPROVE or REJECT" is such a set. After "Tea or coffee?" the advice around the word counts too.
        """
        if self._given_labels:
            return [(tuple(label.lower() for label in self._given_labels), True)]
        found = [(labels, True) for labels in find_labels(clean(self.system))]
        for labels in find_labels(self.instructions[len(self.system) :][-_TAIL:]):
            found.append((labels, all(label.isupper() or label.lower() in POLES for label in labels)))
        lowered = [(tuple(label.lower() for label in labels), decides) for labels, decides in found]
        return [(labels, decides) for labels, decides in lowered if not (YES | NO).issuperset(labels)][:20]

    @cached_property
    def wants_yes_or_no(self) -> bool:
        lower = self.instructions.lower()
        if "yes or no" in lower or "true or false" in lower:
            return True
        words = self.ask_words
        opens_so = bool(words) and words[0] in _AUXILIARIES and not _ABOUT_THE_MODEL.match(self.ask)
        return opens_so and "or" not in words and _QUESTION_WORDS.isdisjoint(words)

    @cached_property
    def wants_name(self) -> bool:
        return bool(_SEEKS_NAME.search(self.ask))

    @cached_property
    def wants_author(self) -> bool:
        return "who" in self.ask_words and not _AUTHORSHIP.isdisjoint(self.ask_words)

    @cached_property
    def wants_amount(self) -> bool:
        return "how" in self.ask_words or bool(self.numbers and "version" not in self.ask_words)

    @cached_property
    def is_compound(self) -> bool:
        """Whether it asks several things, so that one value cannot be the whole answer."""
        return self.text.count("?") > 1 or bool(_SECOND_QUESTION.search(self._before_options))

    @cached_property
    def is_verbatim(self) -> bool:
        """Whether the wording is the answer, small words and case included."""
        return bool(_VERBATIM.search(self.instructions))

    @cached_property
    def wants_output(self) -> bool:
        """Whether it asks for the value that a program gives."""
        return bool("(" in self.text and _SHOWS_CODE.search(self.text) and _ASKS_OUTPUT.search(self.text))

    @cached_property
    def is_ordered(self) -> bool:
        return bool(_ORDERED.search(self.text))

    def tokenise(self, text: str) -> list[Token]:
        return [
            structs.replace(token, is_implied=True)
            if isinstance(token, Quantity) and token.unit and token.unit in self.implied_units
            else token
            for token in tokenise(text, self.language)
        ]


def read_conversation(
    messages: Sequence[Message],
    *,
    labels: Sequence[str] = (),
    vote_on: Sequence[str] = (),
    schema: dict[str, Any] | None = None,
) -> Question:
    """Read normalised chat messages, once for the whole turn."""
    return Question(messages, labels=labels, vote_on=vote_on, schema=schema)


def _text(message: Message) -> str:
    return both_ends(text_of(message), _HEAD, _TAIL).replace("\r\n", "\n").strip()


def _unit_of(token: Token) -> Unit | None:
    if isinstance(token, Quantity):
        return token.unit
    return find_unit(token) if len(token) > 1 or not token.isalpha() else None
