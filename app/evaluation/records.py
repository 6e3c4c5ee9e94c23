"""The files that `meshgate eval` reads and writes: one question a line, with or without its answers."""

import gzip
import zlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from app.chat.history import normalise, question_of
from app.chat.request import ChatBody
from app.errors import UserError
from app.pool.tiers import Tier

_FORM = 'the file must be JSON Lines, with one {"question": ..., "gold": ...} on each line'
Positive = Annotated[float, Meta(gt=0)]
Seconds = Annotated[float, Meta(ge=0)]


class EvalError(UserError):
    """The evaluation cannot go on. The message names the file and line, or the worker."""


class Output(Struct, omit_defaults=True):
    """One model's reply to one question."""

    content: str | None
    correct: bool | None = None
    """Left out, the reply is compared with the gold answer."""
    finish_reason: str = "stop"
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    seconds: Seconds | None = None
    first_token_seconds: Seconds | None = None
    params_b: Positive | None = None
    tier: Tier | None = None
    weight: Positive = 1.0


class Item(Struct, omit_defaults=True):
    id: str | int = ""
    question: str | None = None
    """Short for one user message."""
    messages: list[dict[str, Any]] = []
    params: dict[str, Any] = {}
    """Sent with the messages, such as `temperature`."""
    gold: Any = None
    """The right answer, or a list of right answers."""
    outputs: dict[str, Output] = {}

    @property
    def prompt(self) -> str:
        """The text that the gateway would read as the question."""
        return question_of(normalise(self.messages))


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


def _checked(item: Item, position: int) -> Item:
    if bool(item.question) == bool(item.messages):
        raise ValueError("give either `question` or `messages`")
    if item.question:
        item.messages, item.question = [{"role": "user", "content": item.question}], None
    msgspec.convert({"model": "", "messages": item.messages}, ChatBody)
    is_labelled = item.outputs and all(output.correct is not None for output in item.outputs.values())
    if item.gold in (None, "", []) and not is_labelled:
        raise ValueError("`gold`, the right answer, is missing")
    if item.id == "":
        item.id = position
    return item
