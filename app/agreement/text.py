"""Plain text: one spelling for each character, no markup, and sentences."""

import re
import unicodedata

from app.agreement.patterns import pattern

# Answers stand at the start or the end of a reply, so the slower readers look only this far in. A guess.
WINDOW = 600

_RAISED_OR_FRACTION = pattern("[⁰¹²³⁴-⁹⁻]+|[¼-¾⅐-⅞]")
_LOOK_ALIKES = {"−": "-", "–": "-", "‑": "-", "⁄": "/", "’": "'", "‘": "'", "“": '"', "”": '"'}
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
# Emphasis, code quotes, headings and bullets. In 2**3 and "- 5" the signs mean something, and stay.
_MARKUP = pattern(r"(?m)`|(?<!\w)\*\*|\*\*(?!\w)|^ *(?:#{1,3}|[-*•](?= \D)) ")
_ABBREVIATION = pattern(r"\. (?:(?<=\b[A-Z]\. )|(?<=\b[A-Z][rst]\. )|(?<=\.[a-z]\. ))")
_SENTENCE_ENDS = {". ": ".\n", "! ": "!\n", "? ": "?\n", "。": "\n", "\0": " "}
_PLEASANTRY = pattern(
    r"(?i)(?:sure|certainly|(?:great|good) question|here(?: you go| it is)|(?:i )?hope (?:this|that) helps"
    r"|let me know if you (?:have|need) [a-z ]{,40})?[\W_]*"
)

_SYMBOLS = {
    "times": "×",
    "cdot": "×",
    "div": "/",
    "pi": "π",
    "sqrt": "√",
    "infty": "∞",
    "pm": "±",
    "approx": "≈",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "circ": "°",
    "%": "%",
    "$": "$",
    **dict.fromkeys(["left", "right", "displaystyle", "!", ",", "(", ")", "[", "]"], ""),
    **dict.fromkeys(["quad", ";", " "], " "),
}
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_STYLED = pattern(rf"\\(?:text\w*|math(?:rm|bf)|mbox|boxed){_GROUP}")
_FRACTION = pattern(rf"\\[dt]?frac\s*(?:{_GROUP}|(\d))\s*(?:{_GROUP}|(\d))")
_COMMAND = pattern(r"\\([a-zA-Z]+|.)")
_BRACED_ATOM = pattern(r"(?<=[\^_√])[{(](-?\d+|[a-z])[})]")
# Two prices in a sentence are no pair: the second sign has a digit after it.
_DOLLAR_PAIR = pattern(r"(?<!\\)\$\$?([^$]+)(?<![ \\])\$\$?(?!\d)")


def clean(text: str) -> str:
    """Give look-alike characters one spelling, keeping 10² apart from 102 and 2½ from 21/2."""
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # half an emoji
        text = unicodedata.normalize("NFKC", _RAISED_OR_FRACTION.sub(_set_apart, text))
        for odd, plain in _LOOK_ALIKES.items():
            text = text.replace(odd, plain)
    if "n't" in text or "cannot" in text:
        for short, long in _CONTRACTIONS.items():
            text = text.replace(short, long)
    has_markup = "*" in text or "`" in text or "# " in text or "- " in text or "•" in text
    return _MARKUP.sub("", text) if has_markup else text


def _set_apart(match: re.Match[str]) -> str:
    return ("^" if unicodedata.decomposition(match[0][0]).startswith("<super") else " ") + match[0]


def both_ends(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail else f"{text[:head]}\n[...]\n{text[-tail:]}"


def sentences(text: str) -> list[str]:
    """The sentences and lines of `text`, without those that are only polite or only a rule of dashes."""
    text = _ABBREVIATION.sub(".\0", text)
    for end, line_end in _SENTENCE_ENDS.items():
        text = text.replace(end, line_end)
    # A cross or a warning sign alone on its line does say something.
    return [
        sentence
        for line in text.split("\n")
        if (sentence := line.strip()) and not (sentence.isascii() and _PLEASANTRY.fullmatch(sentence))
    ]


def plain_math(text: str) -> str:
    """Turn LaTeX into what one would type: \\frac{\\pi}{2} becomes π/2. Nothing is evaluated."""
    if "$" in text:
        text = _DOLLAR_PAIR.sub(r"\1", text)
    if "\\" in text:
        text = _STYLED.sub(r"\1", text.replace("{,}", ","))
        text = _COMMAND.sub(lambda name: _SYMBOLS.get(name[1], name[0]), _FRACTION.sub(_divided, text))
    if "^" in text or "_" in text or "√" in text or "sqrt" in text:
        text = _BRACED_ATOM.sub(r"\1", text.replace("sqrt", "√")).replace("^°", "°")
    return text


def _divided(fraction: re.Match[str]) -> str:
    top, bottom = fraction[1] or fraction[2] or "", fraction[3] or fraction[4] or ""
    # "1\frac{1}{2}" is a mixed number, and "-\frac{1}{2}" a negative one.
    gap = " " if fraction.string[: fraction.start()][-1:].isdigit() else ""
    top = top if set(top).isdisjoint("+- ") or top[1:].isdigit() else f"({top})"
    return f"{gap}{top}/{bottom if bottom.isdigit() or len(bottom) == 1 else f'({bottom})'}"
