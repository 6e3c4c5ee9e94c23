"""Cuts a clause into the runs of words that the question did not have."""

from msgspec import Struct

from app.agreement.lexicon import ENGLISH_GRAMMAR, FILLER, STOP_WORDS, word_set
from app.agreement.model import SEEKS_NAME, Question, Wants
from app.agreement.spaceless import is_spaceless, run_terms, without_echo
from app.agreement.text import WORD, fold, opposites, stem
from app.agreement.units import UNITS

_NAME_LINKS = word_set("of the de del da di du van von der la le s al el bin")
_CIRCUMSTANCE = word_set("in at on for during near with from under across en dans im bei в")
_AFTER_NAME = _NAME_LINKS - {"the"} | word_set("is was are were has had and es fue est ist war")
_DEMONYM_ENDINGS = ("an", "ish", "ese", "ch", "ek", "iss", "ic", "ew", "i", "in")
_ARTICLES = word_set("the a an his her its their")
# Once a name is given, what follows one of these is about something else.
_TURNING = word_set("that which who whom when where after before between near than while until unlike")
_ELABORATING = word_set("with named known located making")


class Phrase(Struct):
    terms: list[str]
    start: int
    end: int
    named: bool  # capitalised
    circumstantial: bool = False  # follows "in", "at" and the like: it says where or when
    attached: bool = False  # to a name of the question ("Pablo" Picasso) or to a noun ("Scottish" poet)


def new_phrases(question: Question, clause: str) -> list[Phrase]:
    """In order. A name and a plain word never share a phrase."""
    cutter = _Cutter(question, clause)
    for match in WORD.finditer(clause):
        if not cutter.take(match[0], *match.span()):
            break
    return cutter.phrases


class _Cutter:
    def __init__(self, question: Question, clause: str) -> None:
        self.phrases: list[Phrase] = []
        self._question = question
        self._clause = clause
        self._open_until = -1  # a word that starts by here continues the last phrase
        self._known_name_end = -2
        self._circumstantial = False
        self._has_name = False

    def take(self, raw: str, start: int, end: int) -> bool:
        """Add one word. False when the rest of the clause no longer gives the answer."""
        word = fold(raw)
        if is_spaceless(word):
            for piece in without_echo(word, self._question.text):
                at = start + max(0, word.find(piece))
                self.phrases.append(Phrase(run_terms(piece), at, at + len(piece), named=False))
            return True
        capital = raw[0].isupper()
        if self.phrases and not capital and self._turns_away(word, start):
            return False
        if self._clause[start - 2 : start] in (", ", ": ") and self._open_until != start - 1:
            self._circumstantial = False
        if len(raw) == 1 and capital and self._clause[end : end + 2] == ". ":
            self._open_until += 3 * (start <= self._open_until)  # an initial
        elif self._is_grammar(raw, word, start, end):
            self._skip(word, capital, start, end)
        elif self._is_echo(raw, word):
            self._skip(word, capital, start, end)
            # "Ocean" in "Pacific Ocean" is no name that the question knew, if it wrote "ocean".
            is_known_name = capital and (raw in self._question.text or self._question.text.islower())
            if is_known_name and start <= self._open_until:
                self.phrases[-1].attached = True
            self._known_name_end = end if is_known_name else -2
        else:
            self._add(stem(word), self._is_name(raw, start, end), start, end)
        return True

    def _is_grammar(self, raw: str, word: str, start: int, end: int) -> bool:
        if raw in _NAME_LINKS and self._has_name:
            return True
        return word in self._question.grammar and not self._is_title(raw, start, end)

    def _is_echo(self, raw: str, word: str) -> bool:
        # The question's terms leave out words that may be grammar, though "US" was a name there too.
        return stem(word) in self._question.asked or (
            word in STOP_WORDS and f" {raw} " in self._question.text
        )

    def _turns_away(self, word: str, start: int) -> bool:
        after_comma = self.phrases[-1].end == start - 2 and self._clause[start - 2] == ","
        if self._has_name:
            return word in _TURNING or (after_comma and word not in ("and", "or"))
        # "It is osmium, with a density of 22.6"
        is_subject = self._clause.count(" ", 0, self.phrases[-1].start) <= 1
        return after_comma and (word == "followed" or (word in _ELABORATING and not is_subject))

    def _is_title(self, raw: str, start: int, end: int) -> bool:
        """Whether a word that is mostly grammar is here a name: vitamin A, the US, Hope Street."""
        if raw.isupper():
            return start > 0 and raw != "I"
        is_inside = start > 0 and self._clause[start - 2 : start - 1].isalpha()
        return (
            raw[0].isupper()
            and raw.lower() in FILLER
            and (is_inside or self._clause[end + 1 : end + 2].isupper())
        )

    def _is_name(self, raw: str, start: int, end: int) -> bool:
        if not raw[0].isupper() or self._clause[start - 1 : start] == "°":
            return False
        if start > 0:
            return not (raw.isupper() and len(raw) > 1 and raw.lower() in UNITS)
        # The first word of "Press the red one" or "Carbon dioxide" has its capital only for being first.
        following = WORD.search(self._clause, end)
        if not following or following[0][0].isupper() or not raw[1:].islower():
            return True
        if following[0].isdigit():
            return following.end() >= len(self._clause.rstrip(" ."))
        word = fold(following[0])
        does_as_asked = self._question.wants in SEEKS_NAME and stem(word) in self._question.asked
        return following.start() == end + 1 and (word in _AFTER_NAME or does_as_asked)

    def _qualifies(self, start: int, end: int) -> bool:
        """Whether a name only describes the noun after it, as in "the Scottish scientist"."""
        before, after = self._clause[:start].split()[-1:], self._clause[end:].split()[:1]
        if not (before and after and before[0].lower() in _ARTICLES and self._clause[end] == " "):
            return False
        noun = after[0].rstrip(",.")
        return (
            noun.islower()
            and noun not in ENGLISH_GRAMMAR
            and self._clause[start:end].endswith(_DEMONYM_ENDINGS)
        )

    def _skip(self, word: str, capital: bool, start: int, end: int) -> None:
        links = start <= self._open_until and self.phrases[-1].named and (capital or word in _NAME_LINKS)
        self._open_until = end + 1 if links else -1
        if word in _CIRCUMSTANCE:
            self._circumstantial = True
        elif word in self._question.grammar and word not in _ARTICLES and word not in ("of", "and"):
            self._circumstantial = False

    def _add(self, term: str, named: bool, start: int, end: int) -> None:
        last = self.phrases[-1] if start <= self._open_until and self._clause[start - 1] in " -'" else None
        if last and _continues(last, term, named):
            last.terms.append(term)
            last.end = end
        else:
            attached = named and self._is_attached(start, end)
            self.phrases.append(Phrase([term], start, end, named, self._circumstantial, attached))
            self._has_name |= named and not attached and not self._circumstantial
        self._open_until = end + 1

    def _is_attached(self, start: int, end: int) -> bool:
        # Asked for a person or a place, a reply puts only titles in quotes.
        is_quoted = self._clause.count('"', 0, start) % 2 == 1
        is_title = is_quoted and self._question.wants in (Wants.PERSON, Wants.PLACE)
        return is_title or start == self._known_name_end + 1 or self._qualifies(start, end)


def _continues(phrase: Phrase, term: str, named: bool) -> bool:
    """A name also takes in a number (Apollo 11), and a letter its sign (A positive)."""
    is_suffix = term[0].isdigit() or (len(phrase.terms[-1]) == 1 and bool(opposites(term)))
    return phrase.named == named or (phrase.named and is_suffix)
