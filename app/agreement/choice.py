"""Multiple choice: the letter that a reply picks, by name or by quoting the option."""

import re
from collections.abc import Iterator

from app.agreement.formula import plain_math
from app.agreement.model import Exact, Question
from app.agreement.patterns import pattern
from app.agreement.text import WINDOW, closing, opening, words

_LETTERS = r"([A-Z](?:[)*]*(?:, ?| and | & |, and )[(*]*[A-Z]\b(?! [a-z]))*)(?![\w'])"
# "A" and "I" are also words, so a letter that opens a sentence needs punctuation or a verb after it.
_LEADING = pattern(rf"[\s(\[*\"'$]*(?:(?i:option|choice|letter) [(*]*)?{_LETTERS}(?:(?<![AI])|(?! [a-z\d]))")
_MARKED = pattern(
    r"(?:\(|\*\*|(?i:option|choice|letter|antwort|opci[oó]n|is|be|choose|pick|select|say|it's|"
    r"with|so|es|est|ist):? [(*]*"
    r"|[选是为は])"
    rf"{_LETTERS}(?:(?<![AI])|(?! (?!is\b|because\b)[a-z]))"
)
_PRAISED = pattern(r"\b([A-Z])[)*]* is (?:the )?(?:correct|right|best|answer|most)")
_REJECTED_BEFORE = pattern(r"(?i)(?:not|than|unlike|eliminate|out|neither|nor) (?:option |choice )?[(*]*$")
_REJECTED_AFTER = pattern(r"[)*]* (?:is|are|seems) (?:not|wrong|incorrect|false|tempting)")
_NEXT_OPTION = pattern(r"\n[\s(*]{0,4}[B-Z][.):]")
_NUMBERED = pattern(r"(?i)\W*(?:option |choice |number )?([1-9])(?!\d|\.\d)")
_CONTRAST = pattern(r"(?i),? (?:but|however),? ")
_COMPARISON = pattern(r" (?:than|because|while|unlike) ")
_DENIAL = pattern(r"(?i)\b(?:not|rather than|instead of)\b[^,;]*")


def read_choice(question: Question, text: str, stated: str | None) -> Exact | None:
    for picked in _picks(question, text, stated):
        letters = sorted(set(re.findall("[A-Z1-9]", picked or "")))
        if letters and all(letter in question.options for letter in letters):
            return Exact(", ".join(letters), "".join(letters))
    return None


def _picks(question: Question, text: str, stated: str | None) -> Iterator[str | None]:
    """The letters that each sign points at, the surest sign first."""
    if "1" in question.options and (number := _NUMBERED.match(stated or text)):
        yield number[1]
    if stated:
        stated = plain_math(stated).replace("`", "")
        yield _leading(stated) or _marked(stated)
        yield _quoted(question, stated)
    first, last = opening(text)[:1], closing(text)[:2]
    yield from (praised[1] for praised in reversed(list(_PRAISED.finditer(text[-WINDOW:]))))
    # A reply that walks through the options also starts with a letter.
    if not _NEXT_OPTION.search(text, 0, WINDOW):
        yield from map(_leading, first)
    yield from map(_marked, last + first)
    yield from map(_leading, last[:1] if len(text.rpartition("\n")[2]) < 5 else [])
    for sentence in last[:1] + first * (len(text) < WINDOW):
        yield _quoted(question, plain_math(sentence)) or _quoted(question, _COMPARISON.split(sentence)[0])


def _leading(sentence: str) -> str | None:
    """The letters that open the sentence, unless it goes on to reject them."""
    bare = sentence.strip(" ()[]*.\"'$")
    if len(bare) == 1 or bare[1:2] == ")":
        sentence = bare[0].upper() + bare[1:]
    match = _LEADING.match(sentence)
    return match[1] if match and not _REJECTED_AFTER.match(sentence, match.end()) else None


def _marked(sentence: str) -> str | None:
    """The one letter that the sentence sets off and does not reject."""
    clause = _CONTRAST.split(sentence)[-1]
    letters = {
        match[1]
        for match in _MARKED.finditer(clause)
        if not _REJECTED_BEFORE.search(clause[max(0, match.start(1) - 20) : match.start(1)])
        and not _REJECTED_AFTER.match(clause, match.end())
    }
    if not letters and clause != sentence:
        return _marked(_CONTRAST.split(sentence)[0])
    return letters.pop() if len(letters) == 1 else None


def _quoted(question: Question, sentence: str) -> str | None:
    """The one option that the sentence quotes, leaving aside those that are part of a longer one."""
    said = _phrase(_DENIAL.sub("", sentence))
    whole = _phrase(sentence)
    phrases = {letter: _phrase(plain_math(option)) for letter, option in question.options.items()}
    quoted = {
        letter: phrase
        for letter, phrase in phrases.items()
        if phrase.strip() and phrase in (whole if _DENIAL.search(phrase) else said)
    }
    longest = max(quoted, key=lambda letter: len(quoted[letter]), default=None)
    return longest if longest and all(phrase in quoted[longest] for phrase in quoted.values()) else None


def _phrase(text: str) -> str:
    spaced = " ".join(words(re.sub(r"-(?=\d)", " minus ", text)))
    return spaced if spaced and min(spaced[0], spaced[-1]) > "\u2e00" else f" {spaced} "
