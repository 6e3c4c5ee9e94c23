"""Whether two replies give the same answer to a question.

`read_question` runs once a turn and `read_answer` once a reply; `similarity` is then cheap for any pair.
Everything here is pure, takes time linear in the text, and leans towards disagreement when in doubt, since
false agreement hides dissent.
"""

from app.agreement.comparison import similarity
from app.agreement.model import AGREEMENT_THRESHOLD, Answer, Question
from app.agreement.question import read_question
from app.agreement.reading import read_answer
from app.agreement.structured import with_number

__all__ = [
    "AGREEMENT_THRESHOLD",
    "Answer",
    "Question",
    "read_answer",
    "read_question",
    "similarity",
    "with_number",
]
