"""What the rest of the gateway knows about a reply."""

from collections.abc import Hashable

from msgspec import Struct

from app.agreement.model import Field, Reading
from app.agreement.outline import Outline


class Answer(Struct, frozen=True):
    """One reply, read once, ready to be compared with many others."""

    short: str
    reply: str
    reading: Reading
    outline: Outline
    found: bool  # False for a refusal, a loop, an echo of the question or a missing letter
    refuses: bool  # it declines, or says that it does not know
    doubtful: bool  # the reply itself gives cause to distrust its answer
    off_format: bool  # broken JSON, or not in the form that the conversation spelt out
    long_form: bool  # long prose or code
    specificity: float  # among replies that agree, the highest says the most
    number: float | None
    unit: Hashable  # of the number; None if it has none, or the one that the question asked for
    confidence: float | None
    fields: dict[str, Field] | None  # of a JSON object, by dotted path
