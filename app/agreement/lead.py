"""Finds the sentences at the start of a reply that are likeliest to hold a short answer."""

from app.agreement.model import Question, Wants
from app.agreement.patterns import pattern
from app.agreement.text import WINDOW, opening, terms

LIST_ITEM = pattern(r"(?:^|\n)\s{0,8}(?:[-*•]|\d{1,2}[.)]) +")
_CONTRAST = pattern(r"(?:, but|; however,?|\. However,|\. But|, (?:aber|pero|mais)) ")
_NOT = pattern(r"\b[Nn]ot( \w+)")
_PREMISE = pattern(r"^[^\n]{0,150}?, so (?=[^.]*\d)")
_MAX_SENTENCES = 3
_MAX_ANSWER_TERMS = 3


def leading_sentences(question: Question, text: str) -> list[str]:
    text = text[:WINDOW]
    if "\n" in text:
        text = LIST_ITEM.sub(", ", text)
    if "not" in question.asked and " or not" not in question.text:
        # Repeating the question's own "not" denies nothing.
        text = _NOT.sub(lambda said: said[1] if said[0].lower() in question.text.lower() else said[0], text)
    text = _PREMISE.sub("", _without_title(question, text))
    found = opening(_after_foil(question, text))
    if len(found) > 1 and _sets_the_scene(question, *found[:2]):
        del found[0]
    return [s for s in found[:_MAX_SENTENCES] if not s.endswith((":", "?")) and not s.startswith("#")]


def _without_title(question: Question, text: str) -> str:
    """Drop "Capital of Peru:", which mostly repeats the question."""
    title, colon, rest = text.partition(": ")
    if not colon or len(title) > len(question.text) + 20 or question.alternatives:
        return text
    said = terms(title)
    return (
        rest if len(said) > 1 and sum(term not in question.terms for term in said) <= len(said) // 3 else text
    )


def _sets_the_scene(question: Question, first: str, second: str) -> bool:
    """As the first sentence does in "Peru is in South America. Its capital is Lima."."""
    if question.wants not in (Wants.THING, Wants.NAME) or not question.asked:
        return False
    focus, topic = question.asked[0], terms(first.partition(" is ")[0])
    is_about_topic = (
        " is " in first and topic and question.terms.issuperset(topic) and focus not in terms(first)
    )
    return bool(is_about_topic) and " is " in second and focus in terms(second.partition(" is ")[0])


def _after_foil(question: Question, text: str) -> str:
    """In "Rio is the best known city, but the capital is Brasília" only the second part answers."""
    contrast = _CONTRAST.search(text)
    if not contrast or len(opening(text[: contrast.start()])) != 1:
        return text
    foil, rest = set(terms(text[: contrast.start()])), text[contrast.end() :]
    says_other_things = len(foil - question.terms) > 1
    said = set(terms("".join(opening(rest)[:1])))
    takes_up_question = (
        not (said - foil).isdisjoint(question.asked) and len(said - question.terms) <= _MAX_ANSWER_TERMS
    )
    return rest if says_other_things and takes_up_question else text
