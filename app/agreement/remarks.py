"""What a reply says besides its claim, and whether that could limit the claim or take it back."""

from app.agreement.model import Footing
from app.agreement.patterns import pattern
from app.agreement.question import Question
from app.agreement.text import WINDOW
from app.agreement.words import LANGUAGES, NEGATIONS, word_set

_WORD = pattern(r"\w+")
_REASONS = pattern(r",? (?:because|since) |[,:;—] ?| - ")
_RETRACTION = pattern(
    r"(?i)\b(?:wait[,.!]|actually,|correction|on second thought|scratch that|kidding|i meant?\b)"
)
_CONDITIONS = word_set(
    "unless if provided providing pending conditional conditionally condition except until"
)
# Any of these may add a limit, a second answer or advice of its own.
_LIMITS = _CONDITIONS | word_set("""
    but however although though yet only instead otherwise rather also too another other or either
    maybe perhaps depends sometimes when whenever while after before once twice long half must should need
    avoid stop wait can may might could still fine plus given taken combined tomorrow later next soon
""")


def verdict_and_reasons(sentence: str) -> tuple[str, str]:
    """Of "No, it is too old", "No" and "it is too old"."""
    verdict, *reasons = _REASONS.split(sentence, maxsplit=1)
    return verdict, "".join(reasons)


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[: 8 * WINDOW].lower()))


def footing_after(question: Question, remark: str, *, allows_denial: bool = False) -> Footing:
    """How far a claim stands when `remark` follows it. After a "no", a further "not" is to be expected."""
    words = words_of(remark)
    if not words:
        return Footing.WHOLE if remark.isascii() else Footing.QUALIFIED
    if _RETRACTION.search(remark):
        return Footing.GUESSED
    # The lists above are English, so in another language a limit would go unseen.
    is_legible = question.language == "en" and len(remark) < WINDOW and not LANGUAGES["en"].isdisjoint(words)
    is_limited = not _LIMITS.isdisjoint(words) or not (allows_denial or NEGATIONS.isdisjoint(words))
    return (
        Footing.EXPLAINED if is_legible and not is_limited and not question.is_compound else Footing.QUALIFIED
    )


def footing_of_decision(question: Question, reasons: str) -> Footing:
    """The same for a pick that the caller acts on, whose reasons are free to weigh both sides."""
    words = words_of(reasons)
    if not words:
        return Footing.WHOLE
    if _RETRACTION.search(reasons):
        return Footing.GUESSED
    is_limited = question.is_compound or not _CONDITIONS.isdisjoint(words) or "subject to" in reasons
    return Footing.QUALIFIED if is_limited or reasons.startswith(("But ", "However")) else Footing.REASONED
