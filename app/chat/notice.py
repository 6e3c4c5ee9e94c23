"""The line that tells a reader of doubt in the reply itself, for clients that drop the `mesh` object."""

import re

_OPENING = "[meshgate: "
_AT_THE_END = re.compile(re.escape(_OPENING) + r"[^\[\]\n]*\]\s*")
# Without these, a model's words cannot end the line, or become a link, an image, a tag or code.
_MARKUP = str.maketrans({"[": "(", "]": ")", "<": "‹", ">": "›", "`": "'"})


def with_notice(text: str, notice: str) -> str:
    return f"{text}\n\n{_OPENING}{' '.join(notice.translate(_MARKUP).split())}]"


def strip_notice(text: str) -> str:
    """A worker that saw notices in its history would learn to write them."""
    start = text.rfind(_OPENING)
    return text[:start].removesuffix("\n\n") if start > 0 and _AT_THE_END.fullmatch(text, start) else text
