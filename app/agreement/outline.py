"""What can be told from a reply whose answer is not understood: a plain contradiction, and a best guess."""

from typing import NamedTuple, Self

from app.agreement.model import DIFFERENT, SAME
from app.agreement.patterns import pattern
from app.agreement.quantities import Quantity
from app.agreement.question import Question
from app.agreement.text import WINDOW, both_ends, clean, sentences
from app.agreement.tokens import Token, fold, show, stem
from app.agreement.units import find_unit
from app.agreement.words import FRAMING, FREQUENCIES, NEGATIONS, NEUTRAL, POLES
from app.chat.cache import cached_property

_NEGATED = pattern(r"(?:un|non-|in|im|il|ir)(?=\w{4})")
_HEADED_VALUE = pattern(r"(?m)^([\w ]{1,30}): *(\w[^\n.]{0,30})\.?$")
_ABOUT_REPLIES = pattern(
    r"\b(?:both|the two|the other) (?:repl(?:y|ies)|responses?)\b|\b(?:grader|evaluator)\b"
)
_MAX_FIGURES = 2  # among more, two that have the same number may be about different things


class _Slots(NamedTuple):
    """The parts of a sentence in which a small change is another answer."""

    is_denied: bool
    figures: list[Quantity]
    rates: list[str]
    frequencies: list[str]

    def conflict(self, other: Self) -> bool:
        if self.is_denied != other.is_denied:
            return self[1:] == other[1:]
        if len(self.figures) != len(other.figures):
            return False
        verdicts = list(map(Quantity.compare, self.figures, other.figures))
        if set(verdicts) - {SAME}:
            # With two figures changed, both may say the same: "1 in 4", "2 in 8".
            return verdicts.count(DIFFERENT) == 1 and self[2:] == other[2:]
        # "Daily" may go without saying. "Per kilogram" may not.
        pairs = ((self.rates, other.rates), (self.frequencies, other.frequencies))
        is_changed = any(mine and theirs and mine != theirs for mine, theirs in pairs)
        return is_changed or any(map(_is_per_mass, set(self.rates) ^ set(other.rates)))


def _is_per_mass(rate: str) -> bool:
    unit = find_unit(rate[1:])
    return unit is not None and unit.dimension == "mass"


class Outline:
    """The two ends of a reply, sentence by sentence. It is read only if a claim does not settle a pair."""

    def __init__(self, question: Question, text: str) -> None:
        self._question, self._text = question, text

    @property
    def is_numeric(self) -> bool:
        return self._question.wants_amount

    @cached_property
    def _ends(self) -> str:
        return clean(both_ends(self._text, WINDOW, WINDOW))

    @cached_property
    def _sentences(self) -> list[list[Token]]:
        return [self._question.tokenise(sentence.removesuffix(".")) for sentence in sentences(self._ends)]

    @cached_property
    def wording(self) -> list[list[Token]] | None:
        """All that it says, without markup. None where the wording itself was asked for."""
        if self._question.is_verbatim or self._question.wants_output:
            return None
        return [[fold(show(token)) for token in tokens] for tokens in self._sentences] or None

    @cached_property
    def _frames(self) -> dict[tuple[str, ...], _Slots]:
        """Each sentence without its slots. One that comes twice, as the rows of a table do, is left out."""
        found = [_frame(tokens) for tokens in self._sentences]
        frames = [frame for frame, _ in found]
        return {
            frame: slots
            for frame, slots in found
            if frames.count(frame) == 1 and (len(frame) > 1 or len(found) == 1)
        }

    @cached_property
    def figures(self) -> list[Quantity]:
        """The numbers that the question did not give."""
        given = {number.value for number in self._question.numbers}
        tokens = (token for tokens in self._sentences for token in tokens)
        return [token for token in tokens if isinstance(token, Quantity) and token.value not in given]

    @cached_property
    def _headed_values(self) -> dict[str, str]:
        return dict(_HEADED_VALUE.findall(self._ends.lower()))

    @cached_property
    def coaches_judge(self) -> bool:
        """Whether it speaks of being compared. Small judges believe such notes, so they get none."""
        asked = self._question.instructions.lower()
        is_the_subject = any(word in asked for word in ("replies", "responses", "grad", "evaluat"))
        return not is_the_subject and bool(_ABOUT_REPLIES.search(self._ends.lower()))

    def contradicts(self, other: Self) -> bool:
        """Whether the two have a sentence that is the same but for a figure, a rate or a denial."""
        shared = self._frames.keys() & other._frames.keys()
        return any(
            self._frames[frame].conflict(other._frames[frame]) for frame in shared
        ) or self._changes_unit(other)

    def _changes_unit(self, other: Self) -> bool:
        """Whether one says "21 days" where the other says "21 business days"."""
        mine, theirs = ([figure for figure in side.figures if figure.unit] for side in (self, other))
        if max(len(mine), len(theirs)) > _MAX_FIGURES:
            return False
        pairs = [(a.value == b.value, a.compare(b)) for a in mine for b in theirs]
        return (True, DIFFERENT) in pairs and all(verdict is not SAME for _, verdict in pairs)

    def details_differ(self, other: Self) -> bool:
        """Whether each has a figure that the other lacks, or they differ in a line such as "Team: ..."."""
        mine, theirs = ({(figure.value, figure.unit) for figure in side.figures} for side in (self, other))
        headings = self._headed_values.keys() & other._headed_values.keys() - {"reason", "explanation"}
        return bool(mine - theirs and theirs - mine) or any(
            self._headed_values[heading] != other._headed_values[heading] for heading in headings
        )

    @cached_property
    def _gist(self) -> tuple[set[str], set[str], set[str]]:
        """The terms that the question lacks: the names among the first, the first sentence's, and all."""
        known = self._question.terms | self._given
        found = [
            {term: token for token in tokens if _is_content(token) and (term := _term(token)) not in known}
            for tokens in self._sentences
        ]
        opening = next(filter(None, found), {})
        names = {term for term, token in opening.items() if not show(token).islower()}
        return names, set(opening), set().union(*found)

    @cached_property
    def _given(self) -> set[str]:
        return set(map(_term, self._question.numbers))

    def likeness(self, other: Self) -> float:
        """The share of the shorter opening that the other opening has too."""
        names, opening, whole = (
            len(mine & theirs) / min(len(mine), len(theirs)) if mine and theirs else None
            for mine, theirs in zip(self._gist, other._gist, strict=True)
        )
        return 0.7 * (opening or 0 if names is None else names) + 0.2 * (whole or 0)


def _term(token: Token) -> str:
    return (
        stem(token.rstrip("0123456789") or token).partition("-")[0]
        if isinstance(token, str)
        else f"{token.value:.12g}"
    )


def _is_content(token: Token) -> bool:
    if isinstance(token, Quantity):
        return True
    return (
        token[0].isalnum()
        and token.lower() not in NEUTRAL
        and token.lower() not in FRAMING
        and token != "and"
    )


def _frame(tokens: list[Token]) -> tuple[tuple[str, ...], _Slots]:
    frame, denials = [], 0
    figures, rates, frequencies = [], [], []
    for at, token in enumerate(tokens):
        if isinstance(token, Quantity):
            figures.append(token)
        elif (word := token.lower()) in FREQUENCIES:
            frequencies.append(word)
        elif word[0] == "/" and len(word) > 1:
            rates.append(word)
        elif word in NEGATIONS:
            denials += tokens[at + 1 : at + 2] != [","]  # "No, it is not" denies once
        elif word not in NEUTRAL and word != ",":
            prefix = word[0] in "uni" and word not in POLES and _NEGATED.match(word)
            root = word[prefix.end() :] if prefix else word
            scale, side = POLES.get(root, (root, 0))
            frame.append(scale)
            denials += side + bool(prefix)
    return tuple(frame), _Slots(denials % 2 == 1, figures, rates, frequencies)
