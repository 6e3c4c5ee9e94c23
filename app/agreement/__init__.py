"""Whether two replies give the same answer to a question.

`read_question` runs once a turn and `read_answer` once a reply; `similarity` is then cheap for any pair.
Everything here is pure, takes time linear in the text, and leans towards disagreement when in doubt, since
false agreement hides dissent.
"""

from app.agreement.comparison import compare, likeness, similarity
from app.agreement.fields import compare_fields, with_fields
from app.agreement.judge import JUDGE_PARAMS, TRIAL_PAIRS, judge_messages, read_verdict
from app.agreement.model import AGREEMENT_THRESHOLD, Agreement, Answer, Field, Question
from app.agreement.question import read_conversation, read_question
from app.agreement.reading import MAX_SHORT_CHARS, read_answer
from app.agreement.structured import with_number

__all__ = [
    "AGREEMENT_THRESHOLD",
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
    "read_question",
    "read_verdict",
    "similarity",
    "with_fields",
    "with_number",
]
