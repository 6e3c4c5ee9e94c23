"""One sentence as an answer: what it adds to the question, with every other word accounted for."""

from collections import Counter
from typing import Self

from app.agreement.echo import split_echo
from app.agreement.model import DIFFERENT, SAME, UNSURE, Agreement, Claim
from app.agreement.patterns import pattern
from app.agreement.phrases import are_distinct, swaps_roles
from app.agreement.quantities import Quantity
from app.agreement.question import Question
from app.agreement.tokens import Token, fold, show, stem
from app.agreement.words import (
    FRAMING,
    FRAMING_OF_AMOUNTS,
    HEADINGS,
    JOINERS,
    NEGATIONS,
    NEUTRAL,
    NO,
    POLES,
    TENSES,
    YES,
    word_set,
)

_HEADING = pattern(r"([A-Za-z ]{1,30}): *(?=\S)")
# Chinese, Japanese and Korean have no spaces to tell where the repeated question ends, but for these.
_TOPIC_MARKS = ("是", "为", "は", "는 ", "은 ")
_POLITE_ENDINGS = ("です", "입니다")
# After one of these, a smaller number may be the same amount.
_MULTIPLES = word_set("dozen k K M B half quarters pairs π")


class Statement(Claim, frozen=True):
    said: tuple[Token, ...]  # what it adds to the question, in order
    sentence: str = ""
    context: frozenset[str] = frozenset()  # the framing and repeated words that were set aside
    order: tuple[str, ...] = ()  # both of those, in order, to tell who did what to whom
    tenses: frozenset[int] = frozenset()  # "it was fixed" is not "it will be fixed"
    may_be_terse: bool = False  # it is the answer however much of the question is repeated around it
    is_name: bool = False  # a name or a bare term, so that another one is another answer
    is_result: bool = False  # marked as the answer, or the end of a sum
    is_ordered: bool = False
    is_author: bool = False  # a person's name, which may be given with or without the first names

    @property
    def quantity(self) -> Quantity | None:
        """Its number, if it has just one."""
        numbers = [token for token in self.said if isinstance(token, Quantity)]
        return numbers[0] if len(numbers) == 1 else None

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(token for token in self.said if isinstance(token, str))

    def compare(self, other: Self) -> Agreement:
        if list(map(type, self.said)) == list(map(type, other.said)) and self.words == other.words:
            return self._compare_numbers(other)
        mine, theirs = self.quantity, other.quantity
        if mine and theirs:
            # "2 dozen" may be 24, and "$5 a day" may be "$35 a week".
            is_plain = self._is_plain_result() and other._is_plain_result()
            return DIFFERENT if is_plain and mine.compare(theirs) is DIFFERENT else UNSURE
        if self.is_ordered and Counter(self.said) == Counter(other.said):
            return DIFFERENT
        if self.is_author and other.is_author:
            shorter, longer = sorted((self.words, other.words), key=len)
            if len(shorter) == 1 and shorter == longer[-1:]:
                return SAME
        is_distinct = self.is_name and other.is_name and are_distinct(self.words, other.words)
        return DIFFERENT if is_distinct else UNSURE

    def _compare_numbers(self, other: Self) -> Agreement:
        pairs = [
            (mine, theirs)
            for mine, theirs in zip(self.said, other.said, strict=True)
            if isinstance(mine, Quantity) and isinstance(theirs, Quantity)
        ]
        verdicts = {mine.compare(theirs) for mine, theirs in pairs}
        if DIFFERENT in verdicts:
            # "2 and 5" may be "5 and 2", and 1 in 4 may be 2 in 8.
            is_list = all(word in JOINERS for word in self.words) and not self.context
            mine, theirs = (sorted(number.value for number in side) for side in zip(*pairs, strict=True))
            is_reordered = len(pairs) > 1 and mine == theirs and not self.is_ordered
            may_be_ratio = len(pairs) > 1 and SAME not in verdicts and not is_list
            return UNSURE if is_reordered or may_be_ratio else DIFFERENT
        # Replies that repeat different parts of the question may be answering with those parts.
        is_nested = self.context <= other.context or other.context <= self.context
        fits = is_nested if self.may_be_terse and other.may_be_terse else self.context == other.context
        fits = fits and (self.tenses == other.tenses or not (self.tenses and other.tenses))
        is_same = UNSURE not in verdicts and fits and not swaps_roles(self.order, other.order)
        return SAME if is_same else UNSURE

    def _is_plain_result(self) -> bool:
        return self.is_result and all(word.isalpha() and word not in _MULTIPLES for word in self.words)


def read_statement(question: Question, sentence: str, *, is_result: bool = False) -> Statement | None:
    sentence = _without_frame(question, sentence)
    tokens = question.tokenise(sentence)
    if not tokens:
        return None
    if question.is_verbatim:
        return Statement(sentence, tuple(tokens), sentence, is_result=is_result)
    # Where no amount was asked for, 3.10 may not be 3.1.
    tokens = [show(token) if _is_padded(token) and not question.wants_amount else token for token in tokens]
    is_sum = (is_result or "how" in question.ask_words) and bool(question.numbers)
    said, aside = split_echo(question, tokens, is_sum=is_sum)
    offers_several = "or" in question.ask_words
    if is_sum and is_result and not (offers_several or question.is_compound):
        aside = [word for word in aside if not _is_immaterial(question, word)]
    is_bare = said in (tokens, tokens[1:])
    capitals = [isinstance(token, Quantity) or not token.islower() for token in said]
    is_asked_for = is_bare or (question.wants_name and not offers_several)
    is_name = (len(said) == 1 or all(capitals)) and is_asked_for and _is_term(question, said)
    return Statement(
        short=_short_form(sentence, said, is_name),
        said=tuple(token if isinstance(token, Quantity) else fold(token) for token in said),
        sentence=sentence,
        context=frozenset(stem(word) for word in aside if not (is_name and word in ("called", "named"))),
        order=tuple(stem(token) for token in tokens if isinstance(token, str) and fold(token) not in NEUTRAL),
        tenses=frozenset(TENSES[token] for token in tokens if token in TENSES and not (is_sum and is_result)),
        may_be_terse=(question.wants_name or any(capitals)) and not offers_several,
        is_name=is_name,
        is_result=is_result,
        is_ordered=question.is_ordered,
        is_author=is_name and all(capitals) and len(said) < 4 and question.wants_author,
    )


def _short_form(sentence: str, said: list[Token], is_name: bool) -> str:
    """A lone number or name, else the whole sentence, which users would misread with words left out."""
    shown = " ".join(map(show, said))
    if len(said) == 1 and isinstance(said[0], Quantity):
        return shown
    _, found, after = sentence.partition(shown)
    is_whole_name = is_name and found and not after[:2].isupper()  # not "Richmond, West" of "West Virginia"
    return shown if is_whole_name else sentence


def _without_frame(question: Question, sentence: str) -> str:
    """The sentence without a heading such as "Category:", and without its quotes and closing stop."""
    if (heading := _HEADING.match(sentence)) and HEADINGS.issuperset(heading[1].lower().split()):
        sentence = sentence[heading.end() :]
    sentence = sentence.strip().removesuffix(".")
    if not sentence[-2:-1].isdigit():  # 5! is 120
        sentence = sentence.removesuffix("!")
    if not sentence.isascii():
        ends = (sentence.find(mark) + len(mark) for mark in _TOPIC_MARKS if mark in sentence)
        sentence = sentence[
            max((end for end in ends if question.ask.startswith(sentence[:end])), default=0) :
        ]
        for ending in _POLITE_ENDINGS:
            sentence = sentence.removesuffix(ending)
    return sentence.replace('"', "") if sentence.count('"') == 2 and not question.is_verbatim else sentence


def _is_padded(token: Token) -> bool:
    return (
        isinstance(token, Quantity) and bool(token.decimals) and not token.unit and token.written[-1] == "0"
    )


def _is_immaterial(question: Question, word: str) -> bool:
    """Sums restate their question in many ways, with these words. A name or a direction may matter."""
    is_asked = word.islower() and stem(word) in question.asked_terms and word not in POLES
    return is_asked or word.lower() in (FRAMING | FRAMING_OF_AMOUNTS) - {"to", "by", "from"}


def _is_term(question: Question, said: list[Token]) -> bool:
    """Whether the words name something. To a yes-or-no question, "Sure" and "Absolutely" do not."""
    words = {token.lower() for token in said if isinstance(token, str)}
    return (
        len(words) == len(said)
        and "year" not in question.ask_words
        and not question.wants_yes_or_no
        and words.isdisjoint(NEGATIONS | YES | NO)
    )
