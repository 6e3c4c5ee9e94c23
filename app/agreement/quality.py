"""Signs that a reply gives no answer, is a guess, or is hard for the caller to use. They only settle ties."""

from app.agreement.code import Code
from app.agreement.documents import is_broken_json
from app.agreement.model import UNREAD, Choice, Claim, Footing, NoAnswer, Reading
from app.agreement.prose import is_hedged
from app.agreement.quantities import Quantity
from app.agreement.question import Question
from app.agreement.records import Record
from app.agreement.statement import Statement
from app.agreement.text import WINDOW, clean

# All three are guesses.
_BARE_CHARS = 40  # too short to hold any working
_LONG_FORM_BYTES = 140  # about two sentences
_WORKING_CHARS = 200  # a JSON reply of this length has its working in it


def commits(question: Question, reply: str, reading: Reading) -> bool:
    if question.options:
        return isinstance(reading.claim, Choice | Record)
    if reading is UNREAD:
        return bool(reply) and not question.vote_on and not is_broken_json(reply)
    if reading.footing is Footing.GUESSED and is_hedged(clean(reply[:WINDOW])):
        claim = reading.claim  # after "I'm not sure, but", only a name or a number is an answer
        return isinstance(claim, Statement) and (claim.is_name or claim.quantity is not None)
    return not isinstance(reading.claim, NoAnswer) and reading.claim.short != "___"  # a template left blank


def is_doubtful(question: Question, reply: str, reading: Reading, number: Quantity | None) -> bool:
    if len(reply) < _BARE_CHARS and "step by step" in question.instructions.replace("-", " "):
        return True
    if reply[:1] in "IASU" and is_hedged(clean(reply[:_LONG_FORM_BYTES])):
        return True
    if question.options:
        return reading.footing is Footing.GUESSED
    if number:
        return _is_impossible_count(question, number) or _comes_from_nowhere(question, reply, number)
    claim = reading.claim
    if isinstance(claim, Statement) and claim.is_result and question.numbers and len(claim.words) > 2:
        return not any(map(str.isdigit, claim.sentence))  # words, where a sum was asked for
    return False


def _is_impossible_count(question: Question, number: Quantity) -> bool:
    """Such as 2.67 people."""
    return "many" in question.ask_words and not number.unit and (number.value < 0 or number.value % 1 > 0)


def _comes_from_nowhere(question: Question, reply: str, number: Quantity) -> bool:
    """Whether the answer field is the only place in a reasoned JSON reply where the number stands."""
    if reply[0] not in "{`" or len(reply) < _WORKING_CHARS or not question.numbers:
        return False
    digits = f"{abs(number.value):.12g}"
    return digits in number.written and reply.replace(",", "").count(digits) == 1


def lacks_form(question: Question, reply: str) -> bool:
    if question.tags:
        return not any(f"</{tag}>" in reply for tag in question.tags)
    return "\\boxed" not in reply if "\\boxed" in question.instructions else is_broken_json(reply)


def is_long_form(reply: str, reading: Reading) -> bool:
    claim = reading.claim
    if isinstance(claim, Code):
        return "\n" in claim.short
    is_prose = reading is UNREAD or (isinstance(claim, Statement) and not claim.is_result)
    return is_prose and len(reply[:WINDOW].encode()) >= _LONG_FORM_BYTES


def specificity(claim: Claim) -> float:
    """How many things the claim pins down: "5 mg a day" more than "5 mg", and that more than "5"."""
    if not isinstance(claim, Statement):
        return 0
    if number := claim.quantity:
        return bool(number.unit) + any(word[0] == "/" for word in claim.words)
    return len(claim.said) if claim.is_name else 0
