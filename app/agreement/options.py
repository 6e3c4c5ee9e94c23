"""Finds the options of a multiple-choice question."""

import re

from app.agreement.patterns import pattern

_LINE_LABEL = pattern(r"\n[ \t*(\[-]{0,6}([A-Za-z1-9])[.):\]][* ]*")
_INLINE_LABEL = pattern(r"(?:^|\s)[(\[]?([A-Za-z])[.):\]] *")
_FIRST_LABELS = "Aa1"
# A list that stands further than this from the end is part of a document, not a choice. A guess.
_MAX_CHARS_AFTER_OPTIONS = 500
_TASK = pattern(r"(?i)(?:explain|describe|write|find|calculate|compute|show|what|why|how) ")
_PICK = pattern(r"(?i)\b(?:which|pick|choose|select|options?)\b")


def find_options(text: str, *, inline: bool) -> tuple[dict[str, str], str]:
    """The options of the last question in `text` by their label, and the text before them."""
    labels = _last_run(_LINE_LABEL, text) or (_last_run(_INLINE_LABEL, text) if inline else [])
    if not labels or len(text) - labels[-1].end() > _MAX_CHARS_AFTER_OPTIONS:
        return {}, text
    ends = [label.start() for label in labels[1:]] + [len(text)]
    options = {
        label[1].upper(): text[label.end() : end].strip().partition("\n")[0].strip(" *,;")
        for label, end in zip(labels, ends, strict=True)
    }
    before = text[: labels[0].start()]
    if all(map(_TASK.match, options.values())):
        return {}, text  # the parts of an exercise
    # Most numbered lists are instructions, and among numeric options "2" could mean either.
    if "1" in options and (not _PICK.search(before[-200:]) or any(o[:1].isdigit() for o in options.values())):
        return {}, text
    return options, before or text


def _last_run(labels: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The last two or more labels that count up from A or 1. Lettered ones are preferred."""
    runs: list[list[re.Match[str]]] = []
    for label in labels.finditer(text):
        if runs and ord(label[1]) == ord(runs[-1][-1][1]) + 1:
            runs[-1].append(label)
        elif label[1] in _FIRST_LABELS:
            runs.append([label])
    lists = [run for run in reversed(runs) if len(run) > 1]
    return max(lists, key=lambda run: run[0][1] != "1", default=[])
