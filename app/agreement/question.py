"""Reads a question: what sort of answer it wants, and which words a reply would merely be repeating."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from app.agreement.alternatives import OR_WORDS, find_alternatives
from app.agreement.lexicon import (
    ENGLISH_GRAMMAR,
    EUROPEAN_GRAMMAR,
    FALSE_FRIENDS,
    FILLER,
    STOP_WORDS,
    word_set,
)
from app.agreement.mentions import plain_numbers
from app.agreement.model import Question, Wants
from app.agreement.number_words import NUMBER_WORDS, with_digits
from app.agreement.options import find_options
from app.agreement.patterns import pattern
from app.agreement.text import WINDOW, both_ends, clean, fold, sentences, stem, terms, words
from app.chat.history import Message, question_of

# An agent may send a megabyte. The question stands at its start or, more often, at its end. Both are guesses.
_HEAD, _TAIL = 1000, 4000

# An underscore joins the two words of one cue. The earliest cue of a sentence decides.
_SPACED_CUES = {
    Wants.NUMBER: """
        how_many how_much how_long how_old how_far how_fast how_tall how_high how_big how_heavy how_deep
        how_often calculate compute solve evaluate simplify convert estimate count what_percent
        what_percentage what_fraction what_number
        number_of cuanto cuanta cuantos cuantas calcula resuelve combien
        calcule calculez wie_viel wie_viele wieviel wie_alt wie_lange wie_hoch berechne quanto quanti
        quante quantos quantas hoeveel сколько вычисли реши कितने कितना كم kac ile berapa
    """,
    Wants.DATE: """when what_year which_year what_date what_time cuando que_ano quand quelle_annee wann
        welchem_jahr quando wanneer когда каком_году""",
    Wants.PROSE: """
        why how explain describe write summarize summarise discuss compare draft compose implement create
        generate fix refactor rewrite outline suggest recommend advise define tell_me what_happens
        what_causes what_caused por_que explica escribe pourquoi comment explique expliquez ecris warum
        erklare schreibe beschreibe perche spiega porque waarom почему объясни напиши
    """,
    Wants.VERDICT: "est_ce ли",
    Wants.PERSON: "who whom whose quien quienes qui wer wen wem chi quem кто कौन",
    Wants.PLACE: """where what_country what_city what_state donde wo dove onde waar где أين""",
    Wants.NAME: "which cual cuales quel quelle quels quelles welche welcher welches quale qual quali welke",
    Wants.THING: """what name list classify translate que como quoi was_ist was_sind wie cosa wat что какои
        какая какое какие каков какова как क्या ما من""",
}
_CUES = {cue: wants for wants, cues in _SPACED_CUES.items() for cue in cues.split()}
_SPACELESS_CUES = {
    Wants.NUMBER: word_set("多少 几 幾 いくつ いくら 何個 何人 何本 何円 计算 몇 얼마 กี่ เท่าไร"),
    Wants.DATE: word_set("什么时候 何时 哪一年 哪年 いつ 何年 언제"),
    Wants.PROSE: word_set("为什么 為什麼 如何 怎么 解释 写一 なぜ どうして 説明 書いて 왜 설명 ทำไม"),
    Wants.THING: word_set(
        "什么 什麼 谁 誰 哪 どこ だれ どれ どの どちら 何 어디 누구 누가 무엇 อะไร ใคร ที่ไหน"
    ),
    Wants.VERDICT: word_set("吗 嗎 是否 是不是 ですか ますか ไหม"),
}
_AUXILIARIES = word_set(
    "is are was were am do does did has have had can could will would should shall may must"
)
_REQUEST = pattern(
    r"(?:can|could|would|will) you (?:please )?(?:tell me )?|do you know |please |tell me (?=wh|how)"
)
_VERDICT_CUE = pattern(r"yes(?: or |/)no|true(?: or |/)false")
_INDIRECT = pattern(r"(?i)\b(?:tell me|say|check|decide|determine|confirm|know) (?:if|whether) ")
_MEASURES = word_set("""total sum product difference average mean value probability area volume perimeter cost
    price amount remainder number percentage speed distance length weight profit""")
_ARITHMETIC = pattern(r"\d\s*(?:[+*×÷^=]|[-/x] |plus|minus|times|divided|% of)")
_ORDER = word_set(
    "sort sorted order ordered rank ranked sequence reverse ascending descending alphabetically"
)
_DEFINITION = pattern(r"(?i)what(?: is| are|'s) (?!the )(?:an? )?(?:[\w-]++ ?){1,3}\??")
_TOPICS = word_set("""benefits advantages disadvantages pros difference differences ways steps reasons causes
    effects role purpose should""")
_CODE_SIGNS = ("def ", "print(", "assert ", "console.log", "return ", "println", "printf(", ">>> ")
_OUTPUT_CUE = pattern(r"(?i)output|\b(?:return|print|show)s?\?|evaluates? to|== ?\?|(?:value|result) of")
_FORMS = ("\\boxed{", "<answer>", "answer is (", "final answer:")
_WORKING_CUES = ("step by step", "step-by-step", "show your work")
_VAGUE = (Wants.THING, Wants.UNKNOWN, Wants.MAYBE_VERDICT)
_NUMBER_TERMS = frozenset(map(stem, NUMBER_WORDS))
_ENGLISH = ENGLISH_GRAMMAR | FILLER
_EUROPEAN = STOP_WORDS | FALSE_FRIENDS


def read_conversation(
    messages: list[Message],
    *,
    labels: Sequence[str] = (),
    vote_on: Sequence[str] = (),
    schema: dict[str, Any] | None = None,
) -> Question:
    question = read_question(question_of(messages), vote_on[0] if len(vote_on) == 1 else None)
    return structs.replace(question, labels=tuple(labels), fields=tuple(vote_on), schema=schema)


def read_question(text: str, vote_on: str | None = None) -> Question:
    """Read the caller's messages once for the whole turn."""
    text = clean(both_ends(text, _HEAD, _TAIL))
    shows_code = "(" in text and any(sign in text for sign in _CODE_SIGNS)
    options, before_options = find_options(text, inline=not shows_code)
    ask = _asking_sentence(before_options)
    ask_words = words(ask)
    asked = tuple(terms(ask))
    all_terms = frozenset(asked if ask == text else terms(text))
    is_spelt = len(text) < _HEAD and not (text.isascii() and _NUMBER_TERMS.isdisjoint(all_terms))
    numbers = plain_numbers(with_digits(text) if is_spelt else text)
    wants = _wants(ask, ask_words, has_numbers=bool(numbers))
    alternatives: frozenset[str] = frozenset()
    lower = text.lower()
    if _VERDICT_CUE.search(lower) or (_INDIRECT.search(ask) and " or " not in ask):
        wants = Wants.VERDICT
    elif shows_code and not options and wants in _VAGUE and _OUTPUT_CUE.search(text):
        wants = Wants.OUTPUT
    elif wants not in (Wants.NUMBER, Wants.PROSE) and (
        "?" not in ask or ": " in ask or not OR_WORDS.isdisjoint(ask_words)
    ):
        alternatives = find_alternatives(fold(ask if "?" in ask else before_options[:WINDOW]))
        wants = Wants.NAME if alternatives and wants is Wants.VERDICT else wants
    lead = _english_lead(ask_words)
    return Question(
        text=text,
        vote_on=vote_on,
        wants=wants,
        terms=all_terms,
        asked=asked,
        counted=tuple(terms(ask.lower().partition("how many ")[2])[:2]),
        forms=tuple(form for form in _FORMS if form in lower),
        numbers=numbers,
        wants_working=any(cue in lower for cue in _WORKING_CUES),
        options=options,
        alternatives=alternatives,
        grammar=_ENGLISH if lead > 0 else _EUROPEAN if lead < 0 else STOP_WORDS,
        ordered=not _ORDER.isdisjoint(ask_words),
        decimal_comma=lead < 0,
    )


def _asking_sentence(text: str) -> str:
    """The last sentence with a question mark, else one that opens with a cue, else the first."""
    mark = text.rfind("?")
    if mark > 0 and text[mark - 1] != "?":
        return (sentences(text[max(0, mark - WINDOW) : mark + 1]) or [text])[-1]
    found = sentences(text)
    candidates = [sentence[:WINDOW] for sentence in (*found[:1], *found[:-4:-1])]
    cued = (sentence for sentence in candidates if _first_cue(words(sentence[:30])[:2]))
    return next(cued, candidates[0] if candidates else "")


def _first_cue(ask_words: list[str]) -> Wants | None:
    for word, following in zip(ask_words, [*ask_words[1:], ""], strict=False):
        if wants := _CUES.get(f"{word}_{following}") or _CUES.get(word):
            return wants
    return None


def _wants(ask: str, ask_words: list[str], *, has_numbers: bool) -> Wants:
    request = _REQUEST.match(ask.lower())
    if request:
        ask_words = words(ask[request.end() :])
    elif ask_words and ask_words[0] in _AUXILIARIES and _english_lead(ask_words) > 0:
        return Wants.VERDICT
    # "When the war ended, who was king?" asks in its last clause.
    last_clause = words(ask.rpartition(", ")[2][:30])[:2] if ", " in ask and ask.endswith("?") else []
    wants = _first_cue(last_clause) or _first_cue(ask_words) or _spaceless_cue(ask)
    if wants in (Wants.PROSE, Wants.VERDICT) and "how" not in ask_words:
        return wants
    # "When she is 9, how old is he?": a count anywhere outranks the cue that came first.
    if Wants.NUMBER in (
        _first_cue(ask_words[i : i + 2]) for i, word in enumerate(ask_words) if word == "how"
    ):
        return Wants.NUMBER
    if wants not in (None, Wants.THING):
        return wants
    if "date" in ask_words:
        return Wants.DATE
    if has_numbers and (not _MEASURES.isdisjoint(ask_words) or _ARITHMETIC.search(ask)):
        return Wants.NUMBER
    if wants and not has_numbers and (_DEFINITION.fullmatch(ask) or not _TOPICS.isdisjoint(ask_words)):
        return Wants.PROSE
    return wants or (Wants.MAYBE_VERDICT if ask.endswith("?") and not request else Wants.UNKNOWN)


def _spaceless_cue(ask: str) -> Wants | None:
    if ask.isascii():
        return None
    return next((wants for wants, cues in _SPACELESS_CUES.items() if any(cue in ask for cue in cues)), None)


def _english_lead(ask_words: list[str]) -> int:
    """Above zero for English, below for another European language."""
    return len(ENGLISH_GRAMMAR.intersection(ask_words)) - len(EUROPEAN_GRAMMAR.intersection(ask_words))
