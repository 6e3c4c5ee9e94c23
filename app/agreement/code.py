"""Programs, commands and the values that programs give: the same tokens, whatever the spacing."""

from typing import Self

from app.agreement.model import DIFFERENT, SAME, UNSURE, Agreement, Claim, Footing, Reading
from app.agreement.patterns import pattern
from app.agreement.question import Question
from app.agreement.remarks import footing_after, words_of
from app.agreement.text import WINDOW, clean, sentences
from app.agreement.words import NEUTRAL, word_set

# Past about 400 lines, code is compared as written.
_MAX_PARSED_CHARS = 16_000
_TOKEN = r"""(?s:"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?)|\w+|[-+*/=<>!&|]{2}(?<!=[-+])|\S"""
_VALUE_TOKEN = pattern(_TOKEN)
# Python keeps the indentation of each line. A comment or a blank line before it is passed over.
_PYTHON_TOKEN = pattern(rf"#.*|\n(?: *(?:#.*)?\n)* *|({_TOKEN})")
_COMMAND = pattern(r"`([\w./-]+ [^`\n]+)`")
_SHELLS = word_set("bash sh shell zsh console")
_OPERATORS = word_set("+ - * / // % < > <= >= == != && || and or")
_INVITATION = NEUTRAL | word_set("run use try here s you can following command code function to with")
_LITERALS = {"true": "True", "false": "False", "null": "None"}


class Code(Claim, frozen=True):
    tokens: tuple[str, ...]
    is_command: bool

    def compare(self, other: Self) -> Agreement:
        if self.tokens == other.tokens:
            return SAME
        if self.is_command and other.is_command:
            return DIFFERENT if _differ_in_flags(self.tokens, other.tokens) else UNSURE
        if len(self.tokens) != len(other.tokens):
            return UNSURE
        # Programs that look different may do the same, unless one sign or number is all that differs.
        changes = [pair for pair in zip(self.tokens, other.tokens, strict=True) if pair[0] != pair[1]]
        is_slip = len(changes) == 1 and (set(changes[0]) <= _OPERATORS or "".join(changes[0]).isdigit())
        return DIFFERENT if is_slip else UNSURE


def _differ_in_flags(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether one command is another with a flag added or changed. "-a" may be short for "--all"."""
    if [word for word in one if word[0] != "-"] != [word for word in other if word[0] != "-"]:
        return False
    mine, theirs = _flags(one), _flags(other)
    lengths = {flag.startswith("--") for flag in mine ^ theirs}
    return mine < theirs or theirs < mine or len(lengths) == 1


def _flags(words: tuple[str, ...]) -> set[str]:
    flags = (word for word in words if word[0] == "-")
    return {flag for word in flags for flag in ([word] if word.startswith("--") else word[1:])}


class Output(Claim, frozen=True):
    """A program's value, in which case and the spacing inside a string count."""

    tokens: tuple[str, ...]

    def compare(self, other: Self) -> Agreement:
        if self.tokens == other.tokens:
            return SAME
        is_reordered = self.short[:1] == "{" and sorted(self.tokens) == sorted(other.tokens)
        return UNSURE if is_reordered else DIFFERENT


def read_output(value: str) -> Output:
    if value.strip()[:1] in ("[", "{", "(") and value.strip()[-1] in "]})":
        tokens = _VALUE_TOKEN.findall(value[:_MAX_PARSED_CHARS])
        return Output(
            value, (*(_LITERALS.get(t) or _one_quote(t) for t in tokens), value[_MAX_PARSED_CHARS:])
        )
    # Models often leave out a string's quotes.
    is_quoted = len(value) > 1 and value[0] == value[-1] in "'\""
    return Output(value or "''", (value[1:-1] if is_quoted else _LITERALS.get(value, value),))


def _one_quote(token: str) -> str:
    return f"'{token[1:-1]}'" if token[0] == '"' == token[-1] else token


def fenced_blocks(text: str) -> list[tuple[str, str]]:
    """The language and body of each fenced block, an unclosed last one too."""
    blocks = []
    for block in text.split("```")[1::2]:
        language, newline, body = block.partition("\n")
        blocks.append((language.strip().lower(), body.strip("\n")) if newline else ("", block))
    return [block for block in blocks if block[1].strip()]


def read_code(question: Question, reply: str) -> Reading | None:
    """The reply's fenced code, or the one command that it quotes."""
    blocks, prose = fenced_blocks(reply), reply.split("```")[::2]
    if not blocks and len(reply) < WINDOW and len(commands := _COMMAND.findall(reply)) == 1:
        blocks, prose = [("sh", commands[0])], reply.split(f"`{commands[0]}`")
    if not blocks:
        return None
    is_command = all(language in _SHELLS for language, _ in blocks)
    tokens = tuple(token for language, body in blocks for token in _tokens(language, body))
    lead, remark = (
        " ".join(sentences(clean(text[: 4 * WINDOW]))) for text in (prose[0], " ".join(prose[1:]))
    )
    footing = footing_after(question, remark)
    if not words_of(lead) <= _INVITATION | set(question.ask_words) - {"not"}:
        footing = max(footing, Footing.QUALIFIED)  # "Never run this:", "On the replica, run:"
    return Reading(Code(blocks[0][1].strip(), tokens, is_command), footing)


def _tokens(language: str, body: str) -> list[str]:
    if len(body) > _MAX_PARSED_CHARS:
        return [body]
    if language in _SHELLS:
        # A space matters to a shell: "rm -r / tmp" is not "rm -r /tmp".
        lines = (line.strip().removeprefix("$ ") for line in body.split("\n"))
        return [
            word for line in lines if line[:2] not in ("", "# ") for word in (*line.split(" "), "\n") if word
        ]
    if language.startswith("py"):
        found = (match for match in _PYTHON_TOKEN.finditer(body.rstrip()) if match[0][0] != "#")
        return [_one_quote(match[1]) if match[1] else match[0][match[0].rfind("\n") :] for match in found]
    # In a language that is not known, indentation and line ends may matter too.
    return [
        token
        for line in body.split("\n")
        if line.strip()
        for token in ("\n" + line[: len(line) - len(line.lstrip())], *_VALUE_TOKEN.findall(line))
    ]
