"""What the judge is asked about two replies, and how its verdict is read."""

from typing import Any, NamedTuple

import msgspec

from app.agreement.model import Agreement, Answer, Question
from app.agreement.text import both_ends
from app.chat.history import Message

JUDGE_PARAMS: dict[str, Any] = {"temperature": 0, "max_tokens": 8}
_INSTRUCTIONS = "Do the two quoted replies give the same answer? Say one word: AGREE or CONFLICT."


class TrialPair(NamedTuple):
    question: str
    a: str
    b: str
    expected: Agreement


TRIAL_PAIRS = (
    TrialPair(
        "How do I keep basil fresh?",
        "Stand it in water.",
        "Put the stems in a glass of water.",
        Agreement.SAME,
    ),
    TrialPair(
        "How do I keep basil fresh?",
        "Leave it on the counter.",
        "Keep it in the fridge.",
        Agreement.DIFFERENT,
    ),
)


def judge_messages(question: Question, a: Answer, b: Answer) -> list[Message]:
    quoted = [both_ends(text, 600, 600) for text in (question.text, a.reply, b.reply)]
    return [
        {"role": "system", "content": _INSTRUCTIONS},
        {"role": "user", "content": msgspec.json.encode(quoted).decode()},
    ]


def read_verdict(text: str) -> Agreement:
    verdicts = {"AGREE": Agreement.SAME, "CONFLICT": Agreement.DIFFERENT}
    return verdicts.get(text.strip(" \n.*").upper(), Agreement.UNSURE)
