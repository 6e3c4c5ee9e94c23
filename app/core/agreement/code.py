"""Programs: the same tokens, whatever the comments, spacing, quotes and local names."""

import keyword
import re

from app.core.agreement.model import Exact

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_REST = rf"{_STRING}|\w+|\n[ \t]*|[-+*/=<>!&|]{{2}}(?<![=<>][-+])|\S"
# "#" is a comment in some languages and "//" in others, where Python would divide.
_HASH_TOKEN = re.compile(rf'''#.*|(?s:""".*?(?:"""|\Z))|{_REST}''')
_SLASH_TOKEN = re.compile(rf"//.*|(?s:/\*.*?(?:\*/|\Z))|-- .*|{_REST}")
_HASH_LANGUAGES = frozenset(
    ("python", "py", "python3", "bash", "sh", "shell", "ruby", "yaml", "yml", "toml", "r")
)
_DEFINERS = frozenset(("def", "function", "fn", "func"))
_DECLARERS = _DEFINERS | {"for", "let", "const", "var", "as"}
_RESERVED = frozenset(keyword.kwlist) | _DECLARERS | {"mut"}
_UNFENCED = re.compile(
    r"(?:def \w+\(|class \w+[:(]|import \w+\n|from [\w.]+ import |function \w*\(|(?:const|let|var) \w+ = |#include"
    r"|(?:fn|func) \w+\(|public (?:class|static) |SELECT |select [^\n]{1,200} from |UPDATE \w+ SET|DELETE FROM |INSERT INTO )"
)
_SQL = re.compile(r"(?i)\s*(?:select|with|insert|update|delete|create|alter)\s")
_DEFINITION = re.compile(r"(?m)^(?:async )?(?:def|class|function|fn|func) ")


class Code(Exact, frozen=True):
    """A program, or a command."""


def fenced_blocks(text: str) -> list[tuple[str, str]]:
    """The language and body of each fenced block, an unclosed last one too."""
    blocks = []
    for block in text.split("```")[1::2]:
        language, newline, body = block.partition("\n")
        blocks.append((language.strip().lower(), body.strip("\r\n")) if newline else ("", block))
    return [block for block in blocks if block[1].strip()]


def looks_like_code(text: str) -> bool:
    return bool(_UNFENCED.match(text))


def read_code(blocks: list[tuple[str, str]]) -> Code:
    # Beside a definition, the other blocks show how to call it and what it prints.
    blocks = [block for block in blocks if _DEFINITION.search(block[1])] or blocks
    key = "\n".join(" ".join(_canonical(language, body)) for language, body in blocks)
    return Code(blocks[0][1].strip(), key)


def _canonical(language: str, body: str) -> list[str]:
    is_python = language.startswith("py") or (
        not language and body.lstrip().startswith(("def ", "import ", "from "))
    )
    if (
        is_python
        or language in _HASH_LANGUAGES
        or (not language and "{" not in body and not _SQL.match(body))
    ):
        tokens = [token for token in _HASH_TOKEN.findall(body) if token[0] != "#"]
        tokens = _with_indent_levels(tokens)
    else:
        tokens = _SLASH_TOKEN.findall(body)
        tokens = [
            token for token in tokens if token[0] not in "\n;" and not token.startswith(("//", "/*", "-- "))
        ]
    if language == "sql" or _SQL.match(body):
        return [token if token[0] in "'\"" else token.lower() for token in tokens]
    names = _local_names(tokens) if not _DEFINERS.isdisjoint(tokens) else {}
    return [
        token.replace('"', "'") if token[0] == '"' else token if before == "." else names.get(token, token)
        for before, token in zip(["", *tokens], tokens, strict=False)
    ]


def _with_indent_levels(tokens: list[str]) -> list[str]:
    """Drop blank lines and docstrings, and count indentation in levels rather than spaces."""
    kept: list[str] = []
    indent = ""
    for token in tokens:
        if token[0] == "\n":
            indent = token
        elif not indent:
            kept.append(token)
        elif not token.startswith('"""'):
            continues = not kept or kept[-1] in ",([{" or token in ")]}"
            kept += [token] if continues else [indent, token]
            indent = ""
    levels = {
        indent: "\n" + "\t" * level
        for level, indent in enumerate(sorted({"\n", *(t for t in kept if t[0] == "\n")}))
    }
    return [levels.get(token, token) for token in kept]


def _local_names(tokens: list[str]) -> dict[str, str]:
    """A number for each function, parameter and variable that the code itself names."""
    names: dict[str, str] = {}
    in_signature = False
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        in_signature = before in _DEFINERS or (in_signature and token != ")")
        is_bound = (
            before in _DECLARERS
            or (in_signature and before in "(,")
            or (after == "=" and before[:2] == "\n\t")
        )
        if is_bound and token.isidentifier() and token not in _RESERVED:
            names.setdefault(token, f"${len(names)}")
    return names
