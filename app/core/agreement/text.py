"""Plain text: one spelling for each character, then sentences, clauses and terms."""

import re
import unicodedata

from app.core.agreement.lexicon import STOP_WORDS
from app.core.agreement.spaceless import is_spaceless, spaceless_terms

# Answers stand at the start or the end of a reply, so the slower readers look only this far in. A guess.
WINDOW = 600

_RAISED_OR_FRACTION = re.compile("[⁰¹²³⁴-⁹⁻]+|[¼-¾⅐-⅞]")
_LOOK_ALIKES = {"−": "-", "–": "-", "‑": "-", "⁄": "/", "’": "'", "‘": "'", "“": '"', "”": '"', "İ": "I"}
_ACCENT = re.compile("[\u0300-\u036f]")
_SENTENCE_END = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs|No)\.(?= [A-Z\d]))(?<!\.[a-z]\.)[*\"')]*\s+|[\n。।]\s*"
)
# Vowel signs of Indic scripts and Thai are not `\w`, yet belong to their word.
WORD = re.compile(r"\d+(?:\.\d+)+|[\w\u0900-\u0963\u0966-\u0e7f]+(?:\+\+|#)?")
_REASON = re.compile(
    r"[;(—]| - |,\s+(?:which|who|where|whose|while|whereas|although|though|but|as|so)\b"
    r"|\s(?:because|since|although|porque|parce|weil|denn|perch[eé]|потому)\b|因为"
)
_RUSSIAN_ENDING = re.compile("(?<=...)(?:ами|ого|ому|ым|ом|ем|ои|ыи|ии|ая|ое|ах|ов|[аеиоуыюяь])$")


def _spell_out(match: re.Match[str]) -> str:
    return ("^" if unicodedata.decomposition(match[0][0]).startswith("<super") else " ") + match[0]


def clean(text: str) -> str:
    """Give look-alike characters one spelling, keeping 10² apart from 102 and 2½ from 21/2."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _RAISED_OR_FRACTION.sub(_spell_out, text))
        for odd, plain in _LOOK_ALIKES.items():
            text = text.replace(odd, plain)
    return text.replace("can't", "can not").replace("won't", "will not").replace("n't", " not")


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
    """The sentence up to its first reason or aside."""
    aside = _REASON.search(sentence, 1)
    return sentence[: aside.start()] if aside else sentence


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


def stem(word: str) -> str:
    """Drop a plural or a Russian case ending. No more, or Austria would meet Australia."""
    if not word.isascii():
        return _RUSSIAN_ENDING.sub("", word)
    if len(word) < 4 or word[-1] != "s" or word[-2] in "su":
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("oes", "xes", "ches", "shes", "sses")) else word[:-1]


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
