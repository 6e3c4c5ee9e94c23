"""Plain text: one spelling for each character, then sentences, clauses and terms."""

import re
import unicodedata
from collections.abc import Container, Sequence
from functools import cache

from app.agreement.lexicon import OPPOSITES, STOP_WORDS
from app.agreement.patterns import pattern
from app.agreement.spaceless import is_spaceless, spaceless_terms

# Answers stand at the start or the end of a reply, so the slower readers look only this far in. A guess.
WINDOW = 600
# Past this size, about 400 lines, code and broken JSON are compared as written and prose by its two ends.
MAX_PARSED_CHARS = 16_000

_RAISED_OR_FRACTION = pattern("[⁰¹²³⁴-⁹⁻]+|[¼-¾⅐-⅞]")
_LOOK_ALIKES = {"−": "-", "–": "-", "‑": "-", "⁄": "/", "’": "'", "‘": "'", "“": '"', "”": '"', "İ": "I"}
_ACCENT = pattern("[\u0300-\u036f]")
_SENTENCE_END = pattern(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs|No)\.(?= [A-Z\d]))(?<!\.[a-z]\.)"
    r"(?<!\b(?:Mrs|Sgt|Gen|Rev|Sen|Fig)\.)(?<!\b(?:Prof|Capt)\.)"
    r"[*\"')]*\s+(?<![?!]\" (?=[a-z]))"
    r"|[\n。।]\s*"
)
# Vowel signs of Indic scripts and Thai are not `\w`, yet belong to their word.
# A path, an address, a version, C++ and O(n log n) are each one word.
WORD = pattern(
    r"[\w\u0900-\u0963\u0966-\u0e7f]+(?:[./@](?![A-Z][a-z])[a-zA-Z\d_]+)*"
    r"(?:[+#]+(?![\w(])|(?<=[A-Za-z])\([^()]{1,30}\))?"
)
_REASON = pattern(
    r"[;—]| - |,\s+(?:which|who|where|whose|while|whereas|although|though|but|as|so)\b"
    r"|\s(?:because|since|although|porque|parce|weil|denn|perch[eé]|потому)\b|因为|(?<=[^\x00-\u2e7f]),(?=[它其这全约也位是])"
)
_ASIDE = pattern(
    r", (?:which|who|whose|also called|(?:also )?known as) [^,.]*,|, an? [^,.]*,(?= (?!and|or|an? )[a-z])"
    r"|\b[Aa]s of [^,]{0,60},"
)
_BRACKETED = pattern(r" ?(?<![A-Za-z])\([^()]*\)")
_CONCESSION = pattern(
    r"(?:While|Although|Though|Despite|Unlike|Contrary|According|Based"
    r"|As an AI|[Tt]o the best)\b[^,]*,"
    r"|.*\b(?:think|believe|assume|thought|mistaken\w*)\b.{0,80}?\b(?:but|however)\b|Yes,"
)
_DENIAL = pattern(
    r"\b(?:[Nn]ot|rather than|instead of|[Aa]nything but|except|nicht|pas|[Nn]o es|[Нн]е)\b"
    r".*?(?:[,;]|\b(?:but|sondern|mais|sino)\b|$)"
    r"|不是[^,。]*|(?<=は)[^は、,]*ではなく"
)
_RUSSIAN_ENDING = pattern("(?<=...)(?:ами|ого|ому|ым|ом|ем|ои|ыи|ии|ая|ое|ах|ов|[аеиоуыюяь])$")


def _spell_out(match: re.Match[str]) -> str:
    return ("^" if unicodedata.decomposition(match[0][0]).startswith("<super") else " ") + match[0]


def clean(text: str) -> str:
    """Give look-alike characters one spelling, keeping 10² apart from 102 and 2½ from 21/2."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _RAISED_OR_FRACTION.sub(_spell_out, text))
        for odd, plain in _LOOK_ALIKES.items():
            text = text.replace(odd, plain)
    return text.replace("can't", "can not").replace("won't", "will not").replace("n't", " not")


def both_ends(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail else f"{text[:head]}\n{text[-tail:]}"


def fold(text: str) -> str:
    """Lower case without accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text.casefold())))


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def opening(text: str) -> list[str]:
    return sentences(text[:WINDOW])


def closing(text: str) -> list[str]:
    """The sentences at the end, last first, without the one that the window cuts."""
    found = sentences(text[-WINDOW:])[::-1]
    return found[:-1] if len(text) > WINDOW and len(found) > 1 else found


def main_clause(sentence: str) -> str:
    """The sentence without brackets, up to its first reason or aside."""
    if "(" in sentence:
        sentence = _BRACKETED.sub("", sentence) or sentence
    aside = _REASON.search(sentence, 1)
    return sentence[: aside.start()] if aside else sentence


def without_asides(text: str) -> str:
    return _ASIDE.sub("", text)


def affirmed_part(sentence: str) -> str:
    """The sentence without what it concedes, denies or mentions in passing."""
    concession = _CONCESSION.match(sentence)
    return _DENIAL.sub(", ", without_asides(sentence[concession.end() :] if concession else sentence))


def swaps_roles(one: Sequence[str], other: Sequence[str], answer: Container[str] | None = None) -> bool:
    """Whether two texts differ only as "the dog bit the man" and "the man bit the dog" do.

    Neighbours outside the `answer`'s terms may trade places: "the tallest peak", "the peak tallest".
    """
    if len(one) != len(other) or len(one) < 3:
        return False
    places = [place for place, word in enumerate(one) if word != other[place]]
    changes = {(one[place], other[place]) for place in places}
    if len(changes) != 2 or changes.pop() != changes.pop()[::-1]:
        return False
    neighbours = places[-1] - places[0] == 1
    return answer is None or not neighbours or any(stem(one[place]) in answer for place in places)


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def stem(word: str) -> str:
    """Drop an English inflection or a Russian case ending. No more, or Austria would meet Australia."""
    if not word.isascii():
        return _RUSSIAN_ENDING.sub("", word)
    if len(word) < 4 or word[-1] not in "sdge":
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("oes", "xes", "ches", "shes", "sses")) or (word.endswith("ed") and len(word) > 4):
        return word[:-2]
    if word.endswith("ing") and len(word) > 5:
        return word[:-3]
    if word[-1] == "s" and word[-2] not in "su":
        word = word[:-1]
    return word[:-1] if len(word) > 4 and word[-1] == "e" and word[-2] in "vtszcg" else word


@cache
def _opposite_stems() -> dict[str, frozenset[str]]:
    return {stem(word): frozenset(map(stem, others)) for word, others in OPPOSITES.items()}


def opposites(term: str) -> frozenset[str]:
    return _opposite_stems().get(term, frozenset())


def word_terms(word: str) -> list[str]:
    """The terms of one folded word: none for grammar, several for a run of text without spaces."""
    if word in STOP_WORDS:
        return []
    return spaceless_terms(word) if is_spaceless(word) else [stem(word)]


def terms(text: str) -> list[str]:
    """The words that carry meaning, in order."""
    if text.isascii():
        return [stem(word) for word in words(text) if word not in STOP_WORDS]
    return [term for word in words(text) for term in word_terms(word)]
