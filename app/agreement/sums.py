"""Reads the result at the end of a worked sum."""

from app.agreement.model import Footing, Reading
from app.agreement.patterns import pattern
from app.agreement.quantities import Quantity
from app.agreement.question import Question
from app.agreement.remarks import words_of
from app.agreement.statement import Statement, read_statement
from app.agreement.tokens import stem
from app.agreement.words import FRAMING, FRAMING_OF_AMOUNTS, FREQUENCIES, NEUTRAL, word_set

_CONCLUSION = pattern(
    r"(?i)(?:^|.*, )(?:therefore|thus|so|hence|in total)\b,? |(?:since|adding)\b[^=]*, (?=.*=)"
)
# A calculator's note, and the name of a term, as in "$80 (Monday) + $30 = $110".
_CALCULATOR_NOTE = pattern(r"<<[^<>]*>>| \([A-Za-z ]+\)(?=.*=)")
_GRAMMAR = NEUTRAL | FRAMING | FRAMING_OF_AMOUNTS | word_set("how many much what")
_SCHEDULES = FREQUENCIES | word_set("daily weekly")


def read_sum(question: Question, parts: list[str]) -> Reading | None:
    """`parts` are the reply's sentences."""
    last = _CALCULATOR_NOTE.sub("", parts[-1])
    conclusion = _CONCLUSION.match(last)
    has_working = conclusion or (len(parts) > 1 and any("=" in part for part in parts))
    if not (question.numbers if has_working else len(parts) > 2 and len(question.numbers) > 1):
        return None
    result = last[conclusion.end() :] if conclusion else last
    statement = read_statement(question, result, is_result=True)
    if statement and statement.quantity:
        # The last figure may also be a check, or a limit that is given after the answer.
        concludes = conclusion or (_restates(question, last) and not _is_headline(question, parts[0]))
        # "Twice a day", said on the way and not in the question, may be part of the answer.
        schedule = (words_of(" ".join(parts)) & _SCHEDULES) - words_of(f"{question.text} {result}")
        is_sure = has_working and concludes and not schedule
        return Reading(statement, Footing.WHOLE if is_sure else Footing.GUESSED)
    guesses = (_likeliest_number(question, _CALCULATOR_NOTE.sub("", part)) for part in parts[:-4:-1])
    number = next(filter(None, guesses), None)
    return Reading(Statement(number.written, (number,)), Footing.GUESSED) if number else None


def _likeliest_number(question: Question, sentence: str) -> Quantity | None:
    """The one after the last equals sign, else the last that the question did not give."""
    tokens = question.tokenise(sentence.rpartition("=")[2])
    numbers = [token for token in tokens if isinstance(token, Quantity)]
    given = {number.value for number in question.numbers}
    new = [number for number in numbers if number.value not in given]
    return next(iter(numbers if "=" in sentence else reversed(new or numbers)), None)


def _restates(question: Question, sentence: str) -> bool:
    """Whether it has half of the words that the question asks with."""
    asked = {stem(word) for word in question.ask_words if word not in _GRAMMAR}
    return 2 * len(asked & set(map(stem, words_of(sentence)))) >= len(asked) > 0


def _is_headline(question: Question, sentence: str) -> bool:
    """Whether a reply gives its result first and its working after."""
    statement = None if "=" in sentence else read_statement(question, sentence, is_result=True)
    number = statement and statement.quantity
    return bool(statement and number and not statement.words and number not in question.numbers)
