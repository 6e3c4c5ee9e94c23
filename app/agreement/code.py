"""Programs: the same tokens, whatever the comments, spacing, quotes and local names."""

import keyword
from itertools import pairwise, takewhile

from app.agreement.model import Exact
from app.agreement.patterns import pattern
from app.agreement.text import MAX_PARSED_CHARS

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
# An attribute keeps its dot, so that it is not taken for a local name.
_REST = rf"\.?\w+|{_STRING}|\n[ \t]*|[-+*/=<>!&|]{{2}}(?<![=<>][-+])|\S"
# "#" is a comment in some languages and "//" in others, where Python would divide.
_HASH_TOKEN = pattern(rf'''#.*|(?s:""".*?(?:"""|\Z))|{_REST}''')
_SLASH_TOKEN = pattern(rf"//.*|(?s:/\*.*?(?:\*/|\Z))|-- .*|{_REST}")
_HASH_LANGUAGES = frozenset(("python", "py", "python3", "ruby", "yaml", "yml", "toml", "r"))
_SHELLS = frozenset(("bash", "sh", "shell", "zsh", "console"))
_COMMAND = pattern(r"[a-z][\w-]* [^\n(=]*")
_SIGNATURE = pattern(r"(?m)^ *def .*")
_ANNOTATION = pattern(r" ?-> ?[^:]+|: ?[\w.]+(?:\[[^=()]*?\](?=[,)]| ?=))?(?: \| None)?(?=[,)]| ?=)")
_DEFINERS = frozenset(("def", "function", "fn", "func"))
_DECLARERS = _DEFINERS | {"for", "let", "const", "var", "as"}
_BINDERS = _DECLARERS | {"="}
_MAX_SIGNATURE_TOKENS = 60
_RESERVED = frozenset(keyword.kwlist) | _DECLARERS | {"mut"}
_UNFENCED = pattern(
    r"(?:def \w+\(|class \w+[:(]|import \w+\n|from [\w.]+ import |function \w*\(|#include"
    r"|(?:const|let|var) \w+ = |(?:fn|func) \w+\(|public (?:class|static) "
    r"|SELECT |select [^.]{1,200}\sfrom |UPDATE \w+ SET|DELETE FROM |INSERT INTO )"
)
_STATEMENT = pattern(r"[a-z][\w ]{0,40}\(.*\) ?[{;]")
_EXAMPLE_CALL = pattern(r"(?m)^print\(.*")
_SQL = pattern(r"(?i)\s*(?:select|with|insert|update|delete|create|alter)\s")
_DEFINITION = pattern(r"(?m)^(?:async )?(?:def|class|function|fn|func) ")


class Code(Exact, frozen=True):
    """A program, or a command."""

    @property
    def long(self) -> bool:
        return "\n" in self.short


def fenced_blocks(text: str) -> list[tuple[str, str]]:
    """The language and body of each fenced block, an unclosed last one too."""
    blocks = []
    for block in text.split("```")[1::2]:
        language, newline, body = block.partition("\n")
        blocks.append((language.strip().lower(), body.strip("\r\n")) if newline else ("", block))
    return [block for block in blocks if block[1].strip()]


def looks_like_code(text: str) -> bool:
    """Whether a reply with no fence is a program all the same."""
    return bool(_UNFENCED.match(text)) or (text.endswith((");", "}")) and bool(_STATEMENT.match(text)))


def read_code(blocks: list[tuple[str, str]]) -> Code:
    # Beside a definition, the other blocks show how to call it and what it prints.
    blocks = [block for block in blocks if _DEFINITION.search(block[1])] or blocks
    if sum(len(body) for _, body in blocks) > MAX_PARSED_CHARS:
        return Code(blocks[0][1].strip(), "\n".join(body for _, body in blocks))
    key = "\n".join(" ".join(_canonical(language, body)) for language, body in blocks)
    # Only a shell gives the two quotes different meanings.
    return Code(blocks[0][1].strip(), key if "$" in blocks[0][1] else key.replace('"', "'"))


def _canonical(language: str, body: str) -> list[str]:
    if language in _SHELLS or (not language and _COMMAND.fullmatch(body) and not _SQL.match(body)):
        # A space matters to a shell: "rm -r / tmp" is not "rm -r /tmp".
        lines = (line.removeprefix("$ ").partition(" # ")[0].split() for line in body.split("\n"))
        return [" ".join(line) + "\n" for line in lines if line and not line[0].startswith("#")]
    is_python = language.startswith("py") or (
        not language and body.lstrip().startswith(("def ", "import ", "from "))
    )
    if (
        is_python
        or language in _HASH_LANGUAGES
        or (not language and "{" not in body and not _SQL.match(body))
    ):
        body = _SIGNATURE.sub(lambda line: _ANNOTATION.sub("", line[0][:300]) + line[0][300:], body)
        body = _EXAMPLE_CALL.sub("", body) if body.startswith("def ") and "\nprint(" in body else body
        tokens = _with_indent_levels(_HASH_TOKEN.findall(body))
    else:
        tokens = _SLASH_TOKEN.findall(body)
        tokens = [
            token for token in tokens if token[0] not in "\n;" and not token.startswith(("//", "/*", "-- "))
        ]
    if language == "sql" or _SQL.match(body):
        return [token if token[0] in "'\"" else token.lower() for token in tokens]
    names = _local_names(tokens) if not _DEFINERS.isdisjoint(tokens) else {}
    return list(map(names.get, tokens, tokens))


def _with_indent_levels(tokens: list[str]) -> list[str]:
    """Drop comments, blank lines and docstrings, and count indentation in levels rather than spaces."""
    kept: list[str] = []
    line_starts = []
    indent = ""
    for token in tokens:
        if token[0] in "\n#":
            indent = token if token[0] == "\n" else indent
        elif not indent:
            kept.append(token)
        elif not token.startswith('"""'):
            if kept and kept[-1] not in ",([{" and token not in ")]}":
                line_starts.append(len(kept))
                kept.append(indent)
            kept.append(token)
            indent = ""
    widths = sorted({1, *(len(kept[at]) for at in line_starts)})
    for at in line_starts:
        kept[at] = "\n" + "\t" * widths.index(len(kept[at]))
    return kept


def _local_names(tokens: list[str]) -> dict[str, str]:
    """A number for each function, parameter and variable that the code itself names."""
    bound = []
    for at in [at for at, token in enumerate(tokens) if token in _BINDERS]:
        if tokens[at] == "=":
            bound += tokens[at - 1 : at] if at > 1 and tokens[at - 2].startswith("\n\t") else []
            continue
        bound += tokens[at + 1 : at + 2]
        if tokens[at] in _DEFINERS:
            signature = takewhile(")".__ne__, tokens[at + 1 : at + _MAX_SIGNATURE_TOKENS])
            bound += [name for before, name in pairwise(signature) if before in "(,"]
    names = (name for name in dict.fromkeys(bound) if name.isidentifier() and name not in _RESERVED)
    return {name: f"${number}" for number, name in enumerate(names)}
