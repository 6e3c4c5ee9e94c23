"""Tells the words that a sentence adds from those that only frame its answer or repeat the question."""

from app.agreement.patterns import pattern
from app.agreement.quantities import Quantity
from app.agreement.question import Question
from app.agreement.tokens import Token, figure_at, fold, show, stem
from app.agreement.words import COPULAS, FRAMING, FRAMING_OF_AMOUNTS, JOINERS, NEGATIONS, NEUTRAL

# On the shapes of tokens: numbers, each with up to two words, joined by operators and closed by "=".
_ARITHMETIC = pattern(r"\(*nw{0,2}\)*(?:o\(*nw{0,2}\)*)+=")
_SHAPES = {**dict.fromkeys(["+", "-", "×", "x", "/", "^"], "o"), "=": "=", "≈": "=", "(": "(", ")": ")"}


def split_echo(question: Question, tokens: list[Token], *, is_sum: bool) -> tuple[list[Token], list[str]]:
    """The tokens that are new, and the words that were set aside.

    The result of a sum may repeat any word of the problem. Any other answer may repeat only the sentence that
    asks, since the rest of the message may be a document from which the answer is taken.
    """
    if len(tokens) == 1:  # a lone word or number is the answer, even if the question has it too
        return tokens, []
    terms = question.terms if is_sum else frozenset(question.asked_terms)
    tokens = _without_subject(question, tokens)
    said, aside = _split(question, tokens, terms)
    if "=" in tokens and sum(isinstance(token, Quantity) for token in said) > 1:
        return _split(question, _without_arithmetic(tokens), terms)
    return said, aside


def _split(question: Question, tokens: list[Token], terms: frozenset[str]) -> tuple[list[Token], list[str]]:
    has_number = Quantity in map(type, tokens)
    repeated = _repeated_numbers(question, tokens) if has_number else ()
    neutral = [_is_neutral(tokens, at) for at in range(len(tokens))]
    is_new = [
        not (at in repeated or neutral[at] or _frames(tokens, at, terms, has_number))
        for at in range(len(tokens))
    ]
    if not any(is_new):  # the answer is among the question's own words
        return tokens[1:] if neutral[0] and len(tokens) > 1 else tokens, []
    kept = [is_new[at] or _clings(tokens, at, is_new, neutral) for at in range(len(tokens))]
    aside = [show(token) for at, token in enumerate(tokens) if not (kept[at] or neutral[at] or token == ",")]
    return [token for at, token in enumerate(tokens) if kept[at]], aside


def _is_neutral(tokens: list[Token], at: int) -> bool:
    token = tokens[at]
    if token in ("a", "A"):  # also a variable, a grade and a vitamin
        following = tokens[at + 1] if at + 1 < len(tokens) else ""
        is_word = isinstance(following, str) and len(following) > 1 and following not in COPULAS
        return is_word and (token == "a" or at == 0)
    return isinstance(token, str) and fold(token) in NEUTRAL


def _frames(tokens: list[Token], at: int, terms: frozenset[str], has_number: bool) -> bool:
    word = tokens[at]
    if isinstance(word, Quantity) or word.lower() in NEGATIONS or _is_symbol(word):
        return False
    folded = fold(word)
    if word in ("I", ",") or folded in FRAMING or (word == "city" and at and tokens[at - 1] == "capital"):
        return True
    return (has_number and folded in FRAMING_OF_AMOUNTS) or stem(word) in terms


def _is_symbol(word: str) -> bool:
    """A sign or a variable belongs to a formula, even if the question has it too."""
    return len(word) == 1 and word not in "I," and (word.isascii() or word == "π" or not word.isalpha())


def _clings(tokens: list[Token], at: int, is_new: list[bool], neutral: list[bool]) -> bool:
    """Whether a word that would be set aside is part of the new phrase beside it."""
    token, after = tokens[at], at + 1 < len(tokens) and is_new[at + 1]
    before = at > 0 and is_new[at - 1]
    if token in ("'s", "of"):  # "Tom's boss" and "the boss of Tom" are not Tom
        return before if token == "'s" else after and isinstance(tokens[at + 1], str)
    if neutral[at] or isinstance(token, Quantity):
        return False
    if token in JOINERS:
        return before or (at > 0 and after and not neutral[at - 1])
    # "West Virginia", even if the question has the word "west".
    modifies = after and isinstance(tokens[at + 1], str) and fold(token) not in FRAMING
    is_sentence = len(tokens) > 3 or not COPULAS.isdisjoint(tokens)
    return modifies and (not is_sentence or (token.istitle() and show(tokens[at + 1]).istitle()))


def _repeated_numbers(question: Question, tokens: list[Token]) -> set[int]:
    """The places of numbers that the question gave with the same unit or word, as in "the 3 pens"."""
    places = [at for at, token in enumerate(tokens) if isinstance(token, Quantity)]
    if len(places) < 2:
        return set()
    repeated = {at for at in places if not question.figures.isdisjoint(figure_at(tokens, at))}
    repeated -= {at for at in places if at and tokens[at - 1] == "="}
    return repeated if len(repeated) < len(places) else set()


def _without_subject(question: Question, tokens: list[Token]) -> list[Token]:
    """Of "12 + 30 = 42", "42", if the question has "12 + 30". Of "x = 5", "5"."""
    link = next((at for at, token in enumerate(tokens[:-1]) if token in ("=", "is", "equals")), 0)
    if not link:
        return tokens
    subject = " ".join(map(show, tokens[:link])).lower()
    for name, sign in (("sum", " + "), ("product", " × "), ("result", " and ")):
        if subject.startswith(f"the {name} of "):
            subject = subject.removeprefix(f"the {name} of ").replace(" and ", sign)
    is_variable = len(subject) == 1 and subject.isalpha() and tokens[1] == "=" and "=" not in tokens[2:]
    has_number = Quantity in map(type, tokens[:link])
    is_copied = has_number and f" {subject} " in question.spaced_ask and "or" not in question.ask_words
    return tokens[link + 1 :] if is_copied or (is_variable and question.variables <= {subject}) else tokens


def _without_arithmetic(tokens: list[Token]) -> list[Token]:
    """Of "she has 9 × 2 = 18 eggs", "she has 18 eggs"."""
    shapes = "".join("n" if isinstance(token, Quantity) else _SHAPES.get(token, "w") for token in tokens)
    worked = {at for found in _ARITHMETIC.finditer(shapes) for at in range(*found.span())}
    return [token for at, token in enumerate(tokens) if at not in worked] or tokens
