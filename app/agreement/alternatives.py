"""Questions that offer their answers in passing: "tea or coffee?"."""

from app.agreement.lexicon import NEGATIONS, word_set
from app.agreement.model import Exact, Question
from app.agreement.patterns import pattern
from app.agreement.text import WORD, affirmed_part, fold, main_clause, opposites, stem, terms

OR_WORDS = word_set("or oder ou o или")
_LIST_START = pattern(r"[:(\n]|[.?] | as |\bwh\w+ [^,]*,")
_REVERSING = word_set("by behind lost")


def find_alternatives(text: str) -> frozenset[str]:
    """The terms offered around the last "or" of a folded text, as in "tea, coffee or milk"."""
    at = max(text.rfind(f" {word} ") for word in OR_WORDS)
    if at < 0:  # "Which is a fish: whale, shark, bat?"
        items = (
            [terms(item) for item in text.rpartition(": ")[2].split(", ")] if text.startswith("which") else []
        )
        is_list = len(items) > 1 and all(len(item) == 1 for item in items)
        return frozenset(item[0] for item in items) if is_list else frozenset()
    listed = _LIST_START.split(text[max(0, at - 100) : at])[-1].rstrip(", ").split(",")
    last = terms(text[text.index(" ", at + 1) : at + 40])[:1]
    # Only the last word of the first item is sure to belong to the list; a longer item ends the list.
    offered = []
    for item in map(terms, reversed(listed)):
        offered += item[-1:]
        if len(item) != 1:
            break
    return frozenset(offered + last) - NEGATIONS if offered and last else frozenset()


def read_alternative(question: Question, sentence: str) -> Exact | None:
    """Which of the alternatives the sentence picks, or else which one it rules out."""
    clause = main_clause(sentence)
    if picked := _picked(question, affirmed_part(clause)):
        return picked
    ruled_out = _picked(question, clause) if affirmed_part(clause) != clause else None
    return ruled_out and Exact(f"not {ruled_out.short}", f"not {ruled_out.key}")


def _picked(question: Question, clause: str) -> Exact | None:
    written = WORD.findall(clause)
    said = [stem(fold(word)) for word in written]
    places = sorted(said.index(term) for term in question.alternatives if term in said)
    if not places:
        return None
    between = said[places[0] + 1 : places[-1]]
    if not {"and", "or", "nor"}.isdisjoint(between):
        return None
    # "Tea is weaker than coffee" answers "Which is stronger?" with the one that it names last.
    turned = any(term in _REVERSING or not opposites(term).isdisjoint(question.asked) for term in between)
    at = places[-1] if turned else places[0]
    return Exact(written[at], said[at])
