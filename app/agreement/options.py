"""Reads the letter that a reply picks from a multiple-choice question."""

from app.agreement.marks import Mark
from app.agreement.model import Choice, Footing, Reading
from app.agreement.patterns import pattern
from app.agreement.question import Question
from app.agreement.remarks import footing_after, footing_of_decision
from app.agreement.statement import read_statement
from app.agreement.text import plain_math
from app.agreement.tokens import fold, show

# "A" and "I" are also words, so a letter needs a bracket, punctuation or the end of the text after it.
_LETTERS = pattern(
    r"(?i:option |choice )?[(\[]?([A-Z](?:\)?(?:, | and |, and )\(?[A-Z])*|[a-z](?=[)\]]|\.?$))"
    r"(?:[)\]][.:]?|[.:,](?!\w)| -|$| (?=because))\s*"
)
_CONCLUDED_LETTER = pattern(
    r"\b(?:[Ss]o|[Tt]herefore|[Tt]hus|[Hh]ence),? (?:it is |option )?\(?([A-Z])\)?\.?$"
)
_NAMED_LETTER = pattern(
    r"(?:\(|\b(?i:option|choice) |\b(?:is|be|choose|pick|with):? |^)([A-Z])(?:[).:,]|$| is\b)"
)
_ANY_LETTER = pattern(r"\b[A-Za-z](?=\))|\b[A-Z](?=[.:]| is\b)")


def read_option(question: Question, parts: list[str], mark: Mark | None) -> Reading | None:
    """`parts` are the reply's sentences."""
    among = tuple(question.options)
    said, after = (mark.text, mark.after) if mark else (parts[0], " ".join(parts[1:]))
    letters, tail = _letters(question, plain_math(said).strip())
    if letters:
        reading = Reading(Choice(", ".join(letters), among), footing_of_decision(question, after))
        named = {letter.upper() for letter in _ANY_LETTER.findall(f"{tail} {after}")}
        if not named.isdisjoint(set(among) - set(letters)) or _letter_of(question, tail):
            # A reply that walks through the options also starts with a letter.
            reading = reading.at_best(Footing.QUALIFIED if mark else Footing.GUESSED)
        is_sole = not mark or mark.is_sole
        return reading.at_best(
            footing_after(question, tail, allows_denial=True) if is_sole else Footing.GUESSED
        )
    if (concluded := _CONCLUDED_LETTER.search(parts[-1])) and concluded[1] in among:
        return Reading(Choice(concluded[1], among))
    for sentence in (said, *parts[:-3:-1]) if mark else (*parts[:-3:-1], said):
        if guess := set(_NAMED_LETTER.findall(sentence)) & set(among) or _quoted(question, sentence):
            return Reading(Choice(", ".join(sorted(guess)), among), Footing.GUESSED)
    return None


def _letters(question: Question, said: str) -> tuple[list[str], str]:
    """The letters that `said` opens with, or whose option it is, and the rest of it."""
    if found := _LETTERS.match(said):
        letters = sorted(set(filter(str.isalpha, found[1].replace(" and ", " ").upper())))
        tail = said[found.end() :]
        if question.options.keys() >= set(letters):
            return letters, "" if _letter_of(question, tail) == letters else tail
    statement = read_statement(question, said)  # "The noble gas is argon."
    name = statement.short if statement and statement.is_name else ""
    return _letter_of(question, said) or _letter_of(question, name), ""


def _letter_of(question: Question, text: str) -> list[str]:
    """The letter of the option that is all that `text` says, in a list that is empty if there is none."""
    wording = _wording(question, text)
    options = question.options.items() if wording else ()
    letters = [letter for letter, option in options if _wording(question, option) == wording]
    return letters if len(letters) == 1 else []


def _wording(question: Question, text: str) -> list[str]:
    words = [fold(show(token)) for token in question.tokenise(text.strip(" ."))] if text else []
    return words[1:] if words[:1] == ["the"] else words


def _quoted(question: Question, sentence: str) -> set[str]:
    """The longest option that the sentence has somewhere."""
    sentence = f" {' '.join(plain_math(sentence).lower().rstrip('.').split())} "
    quoted = [
        (len(text), letter) for letter, text in question.options.items() if f" {text.lower()} " in sentence
    ]
    return {max(quoted)[1]} if quoted else set()
