"""The files that `meshgate eval` reads and writes: one question a line, with or without its answers."""

import gzip
import hashlib
import json
import zlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from app.agreement import Agreement
from app.chat.reply import Reply, ToolCall
from app.chat.request import ChatBody, Request
from app.errors import UserError
from app.pool.tiers import Tier
from app.tables import text_of

_FORM = 'the file must be JSON Lines, with one {"question": ..., "gold": ...} on each line'
_RECORDING = ".answers.jsonl"
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]


class EvalError(UserError):
    """The evaluation cannot go on. The message names the file and line, or the worker."""


class Function(Struct):
    name: str
    arguments: str | dict[str, Any] = "{}"


class RecordedCall(Struct):
    function: Function


class Output(Struct, omit_defaults=True):
    """One model's reply to one question."""

    content: str | UnsetType | None = UNSET
    tool_calls: list[RecordedCall] | None = None
    correct: bool | None = None
    """Left out, the reply is compared with the gold answer."""
    finish_reason: str = "stop"
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    seconds: NotNegative | None = None
    first_token_seconds: NotNegative | None = None
    cost: NotNegative | None = None
    resamples: list["Output"] = []
    """Further replies to the same question, for second looks."""
    model: str | None = None
    params_b: Positive | None = None
    tier: Tier | None = None
    weight: Positive = 1.0
    price: NotNegative | None = None

    def __post_init__(self) -> None:
        if self.content is UNSET and self.tool_calls is None:
            raise ValueError("An output needs `content` or `tool_calls`")

    @property
    def reply(self) -> Reply:
        calls = tuple(call_of(call.function) for call in self.tool_calls or ())
        return Reply(self.content or "", calls=calls, finish_reason=self.finish_reason)


class Verdict(Struct):
    """What a judge said of two texts."""

    agreement: Agreement
    judge: str
    seconds: NotNegative = 0
    cost: NotNegative | None = None


class Item(Struct, omit_defaults=True):
    id: str | int = ""
    question: str | None = None
    """Short for one user message."""
    messages: list[dict[str, Any]] = []
    tools: list[dict[str, Any]] | None = None
    params: dict[str, Any] = {}
    """Sent with the messages, such as `temperature`."""
    gold: Any = None
    """The right answer, or a list of right answers."""
    outputs: dict[str, Output] = {}
    verdicts: dict[str, Verdict] = {}
    """By `pair_key`."""

    @property
    def body(self) -> dict[str, Any]:
        """What is asked, as a request without its model."""
        return self.params | {"messages": self.messages} | ({"tools": self.tools} if self.tools else {})

    def request(self, model: str = "") -> Request:
        try:
            return Request(self.body | {"model": model, "stream": False, "mesh": None})
        except ValueError as error:
            raise EvalError(f"question {self.id!r}: {error}") from None


def call_of(function: Function) -> ToolCall:
    return ToolCall(function.name, text_of(function.arguments))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def pair_key(a: str, b: str) -> str:
    """Made from the texts, so that a verdict lapses when a reply or the gold answer is edited."""
    return digest(sorted((a, b)))


def default_recording(path: Path) -> Path:
    return path if path.name.endswith(_RECORDING) else Path(set_name(path) + _RECORDING)


def set_name(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return str(file.read())
    except UnicodeDecodeError:
        raise EvalError(f"{path} is not UTF-8; save it with that encoding") from None
    except (OSError, EOFError, zlib.error) as error:
        raise EvalError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def read_items(path: Path) -> list[Item]:
    items: dict[str | int, Item] = {}
    # Only "\n" ends a line: JSON may hold the other characters at which `splitlines` cuts.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            item = _checked(msgspec.json.decode(line, type=Item), position=len(items) + 1)
            if item.id in items:
                raise ValueError(f"the id {item.id!r} is used twice")
        except (ValueError, RecursionError) as error:
            form = "" if line.lstrip().startswith('{"') else f"; {_FORM}"
            raise EvalError(f"{path}, line {number}: {error}{form}") from None
        items[item.id] = item
    return list(items.values())


def keep_verdicts(source: Path, out: Path, items: list[Item]) -> None:
    """Write `source` to `out` with the items' verdicts. All else on a line stays, known to us or not."""
    verdicts = {item.id: item.verdicts for item in items if item.verdicts}
    lines = []
    for position, line in enumerate(filter(str.strip, read_text(source).split("\n")), 1):
        fields: dict[str, Any] = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
        given = msgspec.json.decode(fields.get("id", b'""'))
        if said := verdicts.get(position if given == "" else given):
            fields["verdicts"] = said
        lines.append(msgspec.json.encode(fields) + b"\n")
    draft = out.with_name(f".{out.name}.part")
    try:
        draft.write_bytes(b"".join(lines))
        if out.exists():
            draft.chmod(out.stat().st_mode)
        draft.replace(out)
    except OSError as error:
        raise EvalError(f"cannot write {out}: {error.strerror}") from None


def _checked(item: Item, position: int) -> Item:
    if bool(item.question) == bool(item.messages):
        raise ValueError("give either `question` or `messages`")
    if item.question:
        item.messages, item.question = [{"role": "user", "content": item.question}], None
    msgspec.convert({"model": "", "messages": item.messages}, ChatBody)
    is_labelled = item.outputs and all(output.correct is not None for output in item.outputs.values())
    # With tools, an empty list says that no call is right.
    if (item.gold in (None, "") or (item.gold == [] and "tools" not in item.body)) and not is_labelled:
        raise ValueError("`gold`, the right answer, is missing")
    if item.id == "":
        item.id = position
    return item
