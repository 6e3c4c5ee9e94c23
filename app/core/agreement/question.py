"""Reads a question: what sort of answer it wants, and which words a reply would merely be repeating."""

import re

from app.core.agreement.choice import find_options
from app.core.agreement.lexicon import ENGLISH_GRAMMAR, EUROPEAN_GRAMMAR, FALSE_FRIENDS, word_set
from app.core.agreement.model import Question, Wants
from app.core.agreement.quantities import plain_numbers
from app.core.agreement.text import WINDOW, clean, fold, sentences, terms, words

# An agent may send a megabyte. The question stands at its start or, more often, at its end. Both are guesses.
_HEAD, _TAIL = 1000, 4000

# An underscore joins the two words of one cue. The earliest cue of a sentence decides.
_SPACED_CUES = {
    Wants.NUMBER: """how_many how_much how_long how_old how_far how_fast how_tall how_high how_big how_heavy
        how_deep calculate compute solve evaluate simplify convert estimate count what_percent what_percentage
        what_fraction what_number cuanto cuanta cuantos cuantas calcula resuelve combien calcule calculez
        wie_viel wie_viele wieviel wie_alt wie_lange wie_hoch berechne quanto quanti quante quantos quantas
        hoeveel сколько вычисли реши कितने कितना كم kac ile berapa""",
    Wants.DATE: """when what_year which_year what_date what_time cuando que_ano quand quelle_annee wann
        welchem_jahr quando wanneer когда каком_году""",
    Wants.PROSE: """why how explain describe write summarize summarise discuss compare draft compose implement
        create generate fix refactor rewrite outline suggest recommend advise define tell_me what_happens
        what_causes what_caused por_que explica escribe pourquoi comment explique expliquez ecris warum erklare
        schreibe beschreibe perche spiega porque waarom почему объясни напиши""",
    Wants.FACT: """who whom whose what which where name list classify translate quien quienes cual cuales que
        donde como qui quel quelle quels quelles quoi wer wen wem welche welcher welches wo wie chi quale qual
        quali dove cosa quem onde wat welke waar кто что какои какая какое какие каков какова где как क्या कौन
        ما من أين""",
}
_CUES = {cue: wants for wants, cues in _SPACED_CUES.items() for cue in cues.split()}
_SPACELESS_CUES = {
    Wants.NUMBER: word_set("多少 几 幾 いくつ いくら 何個 何人 何本 何円 计算 몇 얼마 กี่ เท่าไร"),
    Wants.DATE: word_set("什么时候 何时 哪一年 哪年 いつ 何年 언제"),
    Wants.PROSE: word_set("为什么 為什麼 如何 怎么 解释 写一 なぜ どうして 説明 書いて 왜 설명 ทำไม"),
    Wants.FACT: word_set(
        "什么 什麼 谁 誰 哪 どこ だれ どれ どの どちら 何 어디 누구 누가 무엇 อะไร ใคร ที่ไหน"
    ),
    Wants.VERDICT: word_set("吗 嗎 是否 是不是 ですか ますか ไหม"),
}
_AUXILIARIES = word_set(
    "is are was were am do does did has have had can could will would should shall may must"
)
_REQUEST = re.compile(
    r"(?:can|could|would|will|do) you (?:please )?(?:tell me |know )?|please |tell me (?=wh|how)"
)
_VERDICT_CUE = re.compile(r"yes(?: or |/)no|true(?: or |/)false")
_MEASURES = word_set("""total sum product difference average mean value probability area volume perimeter cost
    price amount remainder number percentage speed distance length weight profit""")
_ARITHMETIC = re.compile(r"\d\s*(?:[+*×÷^=]|[-/x] |plus|minus|times|divided|% of)")
_ORDER = word_set(
    "sort sorted order ordered rank ranked sequence reverse ascending descending alphabetically"
)
_OR = word_set("or oder ou o или")
_LIST_START = re.compile(r"[:(\n]|[.?] | as |\b(?:wh\w+) [^,]*,")
_CODE_SIGNS = ("def ", "print(", "assert ", "console.log", "return ", "println", "printf(", ">>> ")


def read_question(text: str, vote_on: str | None = None) -> Question:
    """Read the caller's messages once for the whole turn."""
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]}\n{text[-_TAIL:]}"
    text = clean(text)
    options, stem = find_options(text)
    ask = _asking_sentence(stem)
    ask_words = words(ask)
    asked = tuple(terms(ask))
    numbers = plain_numbers(text)
    alternatives = (
        _alternatives(fold(stem)) if not _OR.isdisjoint(ask_words) or "?" not in ask else frozenset()
    )
    wants = _wants(ask, ask_words, has_numbers=bool(numbers))
    if wants is Wants.VERDICT and alternatives:
        wants = Wants.FACT
    if _VERDICT_CUE.search(text.lower()):
        wants, alternatives = Wants.VERDICT, frozenset()
    european = _is_european(ask_words)
    return Question(
        text=text,
        vote_on=vote_on,
        wants=wants,
        terms=frozenset(asked if ask == text else terms(text)) | (FALSE_FRIENDS if european else frozenset()),
        asked=asked,
        numbers=numbers,
        options=options,
        alternatives=alternatives if wants in (Wants.FACT, Wants.UNKNOWN) else frozenset(),
        shows_code="(" in text and any(sign in text for sign in _CODE_SIGNS),
        ordered=not _ORDER.isdisjoint(ask_words),
        decimal_comma=european,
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
    elif ask_words and ask_words[0] in _AUXILIARIES and not _is_european(ask_words):
        return Wants.VERDICT
    wants = _first_cue(ask_words) or _spaceless_cue(ask)
    if wants is Wants.PROSE and "how" not in ask_words:
        return wants
    # "When she is 9, how old is he?": a count anywhere outranks the cue that came first.
    later = (_first_cue(ask_words[i : i + 2]) for i, word in enumerate(ask_words) if word == "how")
    if Wants.NUMBER in later:
        return Wants.NUMBER
    if wants is None and ask.endswith("?") and not request and not ask.rstrip("? ").endswith("="):
        return Wants.VERDICT
    is_sum = has_numbers and (not _MEASURES.isdisjoint(ask_words) or _ARITHMETIC.search(ask))
    return Wants.NUMBER if is_sum and wants is not Wants.PROSE else wants or Wants.UNKNOWN


def _spaceless_cue(ask: str) -> Wants | None:
    if ask.isascii():
        return None
    return next((wants for wants, cues in _SPACELESS_CUES.items() if any(cue in ask for cue in cues)), None)


def _is_european(ask_words: list[str]) -> bool:
    return len(EUROPEAN_GRAMMAR.intersection(ask_words)) > len(ENGLISH_GRAMMAR.intersection(ask_words))


def _alternatives(text: str) -> frozenset[str]:
    """The terms offered around the last "or", as in "tea, coffee or milk"."""
    at = max(text.rfind(f" {word} ") for word in _OR)
    if at < 0:
        return frozenset()
    listed = _LIST_START.split(text[max(0, at - 100) : at])[-1].rstrip(", ").split(",")
    last = terms(text[at : at + 40])[:1]
    # Only the last word of the first item is sure to belong to the list; a longer item ends the list.
    offered = []
    for item in map(terms, reversed(listed)):
        offered += item[-1:]
        if len(item) != 1:
            break
    return frozenset(offered + last) if offered and last else frozenset()
