"""Whether two replies give the same answer to a question.

`read_conversation` runs once a turn and `read_answer` once a reply; `compare` is then cheap for any pair.
A rule says "same" only when it has accounted for everything in both replies, because false agreement hides
dissent. What it does not understand is "unsure", for a judge to settle. Everything here is pure.
"""

from app.agreement.answer import Answer
from app.agreement.comparison import compare, likeness
from app.agreement.documents import with_fields
from app.agreement.judge import JUDGE_PARAMS, TRIAL_PAIRS, judge_messages, read_verdict
from app.agreement.model import Agreement, Field
from app.agreement.question import Question, read_conversation
from app.agreement.reading import MAX_SHORT_CHARS, read_answer, with_number
from app.agreement.records import compare_fields

__all__ = [
    "JUDGE_PARAMS",
    "MAX_SHORT_CHARS",
    "TRIAL_PAIRS",
    "Agreement",
    "Answer",
    "Field",
    "Question",
    "compare",
    "compare_fields",
    "judge_messages",
    "likeness",
    "read_answer",
    "read_conversation",
    "read_verdict",
    "with_fields",
    "with_number",
]
