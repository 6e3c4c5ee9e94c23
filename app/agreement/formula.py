"""Mathematical notation: LaTeX as plain text, and one spelling for a formula. Nothing is evaluated."""

import re

from app.agreement.model import Exact
from app.agreement.patterns import pattern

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
    "ne": "≠",
    "neq": "≠",
    "lt": "<",
    "gt": ">",
    "circ": "°",
    **dict.fromkeys(["left", "right", "displaystyle", "!", ",", "(", ")", "[", "]"], ""),
    **dict.fromkeys(["quad", "qquad", ";", " ", "\\"], " "),
    "%": "%",
    "$": "$",
    "{": "{",
    "}": "}",
}
_COMMAND = pattern(r"\\([a-zA-Z]+|.)")
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_STYLED = pattern(rf"\\(?:text\w*|math\w+|mbox|boxed|operatorname){_GROUP}")
_FRACTION = pattern(rf"\\[dt]?frac\s*(?:{_GROUP}|(\d))\s*(?:{_GROUP}|(\d))")
_BRACKETED_ATOM = pattern(r"(?<![a-z])\((-?[\d.]*√?[\d.]+|[\d.]*[a-zπ])\)|(?<=[a-z]{2})\((\w)\)")
_DOLLAR_PAIR = pattern(r"\$(?=[^$]*\$(?!\d))([^$]*)\$")
_FUNCTIONS = pattern("sqrt|sin|cos|tan|log|ln|exp|pi")
_ENGLISH = pattern(r"[^\W\d_]{3}|\b(?:is|of|to|in|or|so|be|at|as|it|we|by|es|an)\b|[\u0400-\u04ff]")
_OPERATION = pattern(
    r"[√π∞^±]|[\w)] ?[+×*/] ?[\w(]|\d[a-z(]|[a-z)] ?- ?[\w(]|\w ?- ?[a-z(]|[a-z]\(|^[(\[].*,.*[)\]]$"
)
_ORDINAL = pattern(r"\d+(?:st|nd|rd|th)")
_SIGNED_TERM = pattern(r"[+-]?[^+-]+")


def plain_math(text: str) -> str:
    """Turn LaTeX into what one would type: \\frac{\\pi}{2} becomes π/2."""
    if "$" in text:
        text = _DOLLAR_PAIR.sub(r"\1", text.replace("\\$", "\0").replace("$$", "")).replace("\0", "$")
    if "\\" not in text and "{" not in text:
        return text
    text = _STYLED.sub(r"\1", text.replace("{,}", ","))
    for _ in range(2):  # a fraction may hold another
        text = _FRACTION.sub(lambda parts: f" ({parts[1] or parts[2]})/({parts[3] or parts[4]})", text)
    text = _COMMAND.sub(lambda command: _SYMBOLS.get(command[1], command[1]), text)
    return _unbracket(text.replace("{", "(").replace("}", ")")).replace("^°", "°").strip()


def _unbracket(text: str) -> str:
    for _ in range(2):  # (√(3)) has two layers
        text = _BRACKETED_ATOM.sub(lambda atom: atom[1] or atom[2], text)
    return text


def is_notation(text: str) -> bool:
    """Whether `text` holds no words, only symbols, variables and function names."""
    return not _ENGLISH.search(_FUNCTIONS.sub("f", text))


def read_formula(text: str) -> Exact | None:
    """The formula that makes up all of `text`, without the name on the left of its equals sign."""
    shown = text.rpartition("=")[2].strip(" .,:*`") if "<=" not in text and ">=" not in text else text
    if not is_notation(shown) or _ORDINAL.fullmatch(shown) or not _OPERATION.search(shown):
        return None
    key = "".join(shown.split()).replace("**", "^").replace("sqrt", "√").replace("pi", "π")
    key = re.sub(r"[*×·](?!\d)", "", _unbracket(key)).replace("×", "*")
    if "(" not in key and "^-" not in key and "/-" not in key and "*-" not in key:
        key = "".join(sorted(term if term[0] in "+-" else f"+{term}" for term in _SIGNED_TERM.findall(key)))
    return Exact(shown, key)
