"""What a conversation offers or prescribes: lettered options, labels, and the form of an answer."""

import re

from app.agreement.patterns import pattern

_LINE_LETTER = pattern(r"\n[ \t(\[-]{0,6}([A-Za-z])[.):\]] *")
_INLINE_LETTER = pattern(r"(?:^|\s)\(?([A-Za-z])[.):] ")
# A list that stands further than this from the end is part of a document, not a choice. A guess.
_MAX_CHARS_AFTER_OPTIONS = 500

_ITEM = r"""(?:"[^"\n]{1,40}"|'[^'\n]{1,40}'|\b[^\W\d][\w-]{0,40}+)"""
_ALTERNATIVES = pattern(rf"(?:{_ITEM}, ){{0,20}}{_ITEM},? or (?:not )?{_ITEM}")
_LISTED = pattern(r"(?i)(?:one of|categories|labels|classes)[a-z ]{0,30}: ?\[?([^.\n\]]{3,400})")
_SEPARATOR = pattern(r",? or |, ?| ?\| ?")
_MAX_LABEL_WORDS = 3

_TAG = pattern(r"<(\w{1,30})>")
_ANSWER_TAGS = ("answer", "verdict", "decision", "label", "category", "result", "solution")
# "Put the city in <city> tags". Tags that only wrap the caller's own documents have no such sentence.
_TAG_REQUEST = pattern(r"(?i)\b(?:answer|reply|respond|put|wrap|give|enclose)\b[^.<\n]{0,80}<(\w{1,30})>")
_WORKING_TAGS = ("think", "reason", "scratch", "analysis", "thought", "explanation")


def find_options(text: str) -> tuple[dict[str, str], str]:
    """The options of the last question in `text` by their letter, and the text before them."""
    letters = _last_run(_LINE_LETTER, text) or _last_run(_INLINE_LETTER, text)
    if not letters or len(text) - letters[-1].end() > _MAX_CHARS_AFTER_OPTIONS:
        return {}, text
    ends = [letter.start() for letter in letters[1:]] + [len(text)]
    options = {
        letter[1].upper(): text[letter.end() : end].strip().partition("\n")[0].strip(" ,;")
        for letter, end in zip(letters, ends, strict=True)
    }
    return options, text[: letters[0].start()] or text


def _last_run(letters: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The last two or more letters that count up from A."""
    runs: list[list[re.Match[str]]] = []
    for letter in letters.finditer(text):
        if runs and ord(letter[1]) == ord(runs[-1][-1][1]) + 1:
            runs[-1].append(letter)
        elif letter[1] in "Aa":
            runs.append([letter])
    return next((run for run in reversed(runs) if len(run) > 1), [])


def find_labels(text: str) -> list[tuple[str, ...]]:
    """Each set of alternatives in `text`: "APPROVE or REJECT", "one of: billing, returns, other"."""
    lists = _LISTED.findall(text) if ":" in text else []
    lists += _ALTERNATIVES.findall(text) if " or " in text else []
    sets = [tuple(dict.fromkeys(item.strip("\"' ") for item in _SEPARATOR.split(found))) for found in lists]
    return [
        labels
        for labels in sets
        if len(labels) > 1 and all(0 < len(label.split()) <= _MAX_LABEL_WORDS for label in labels)
    ]


def find_tags(text: str) -> tuple[str, ...]:
    """The tags in which the answer is to be given."""
    if "<" not in text:
        return ()
    requested = [tag for tag in _TAG_REQUEST.findall(text) if not tag.startswith(_WORKING_TAGS)]
    named = [tag for tag in _TAG.findall(text) if tag.lower().endswith(_ANSWER_TAGS)]
    return tuple(dict.fromkeys(named or requested))[:8]
