"""Splits a reply's content, as it arrives, into reasoning and text that may be shown."""

import re
from enum import Enum, auto

from msgspec import Raw

from app.chat.tools.guard import Toolbox
from app.chat.tools.written import could_be_call

_OPEN, _CLOSE = "<think>", "</think>"
# How models mark their reasoning: most of them, Gemma on Gemini's API and EXAONE, Gemma 4, Magistral, Seed,
# Kimi, Command, and some tuned models.
_TAGS = {
    _OPEN: _CLOSE,
    "<thought>": "</thought>",
    "<|channel>thought": "<channel|>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<thinking>": "</thinking>",
    "<reasoning>": "</reasoning>",
}
_FIRST_SIGNS = "".join({tag[0] for tag in _TAGS})
# A closing tag alone ends reasoning that the chat template opened. Quoted or mid-sentence, it is only text.
_BARE_CLOSE = re.compile(r"(?<![`'\" ])</think>|</think>(?=\n)")


class _Stage(Enum):
    OPENING = auto()
    THINKING = auto()
    HELD = auto()
    SHOWING = auto()


# Each token is tested against this, and Python 3.11 is slow to look up an enum's member.
_SHOWING = _Stage.SHOWING


class Splitter:
    """`reasoning` and `text` only grow until `finish`, so a relay can read them from where it stopped."""

    def __init__(
        self,
        toolbox: Toolbox,
        prompt: bytes | Raw = b"",
        *,
        opens_in_thought: bool = False,
        verbatim: bool = False,
    ) -> None:
        """`prompt` is the encoded conversation. A tag that it speaks of is part of the reply's form."""
        self.reasoning: list[str] = []
        self.text: list[str] = []
        self.opened_in_thought = False
        """Whether the reply closed reasoning that it never opened; known after `finish`."""
        self._toolbox, self._prompt = toolbox, prompt
        self._close = _CLOSE
        self._stage = _Stage.SHOWING if verbatim else _Stage.OPENING
        self._expects_bare_close = opens_in_thought and not verbatim
        self._settled = verbatim
        """Where reasoning ends is known, so a later closing tag is text."""
        self._closed_tag = False
        self._pending = ""
        self._held: list[str] = []

    def add_reasoning(self, reasoning: str) -> None:
        """Reasoning that the server has already set apart."""
        self.reasoning.append(reasoning)
        self._settled, self._expects_bare_close = True, False

    def add_content(self, content: str) -> None:
        if self._stage is _SHOWING:
            self.text.append(content)
        elif self._stage is _Stage.HELD:
            self._held.append(content)
        elif self._stage is _Stage.THINKING:
            self._think(self._pending + content)
        elif self._pending or not content.isspace():
            self._open(self._pending + content)
        else:
            self._held.append(content)

    def _open(self, start: str) -> None:
        self._pending, body = start, start.lstrip()
        tags = _TAGS if body[:1] in _FIRST_SIGNS else ()
        if tag := next((tag for tag in tags if body.startswith(tag) and self._opens_reasoning(tag)), None):
            self._held, self._expects_bare_close = [], False
            self._stage, self._close, self._pending = _Stage.THINKING, _TAGS[tag], ""
            self._think(body.removeprefix(tag))
        elif any(tag.startswith(body) and tag != body for tag in tags):
            return
        elif self._expects_bare_close:
            self._stage = _Stage.THINKING
            self._think(start)
        elif (call := bool(self._toolbox.tools) and could_be_call(body, self._toolbox)) is not None:
            # The blank lines after a closing tag belong to the tag.
            start = body if self._closed_tag else "".join(self._held) + start
            self._pending, self._held = "", []
            self._stage = _Stage.HELD if call else _Stage.SHOWING
            self.add_content(start)

    def _opens_reasoning(self, tag: str) -> bool:
        return tag == _OPEN or tag.encode() not in bytes(self._prompt)

    def _think(self, content: str) -> None:
        thought, closed, rest = content.partition(self._close)
        if not closed:
            keep = len(self._close) - 1  # the tag may be split between chunks
            thought, self._pending = content[:-keep], content[-keep:]
        if thought:
            self.reasoning.append(thought)
        if closed:
            self.opened_in_thought = self._expects_bare_close
            self._stage, self._pending, self._held = _Stage.OPENING, "", []
            self._settled, self._closed_tag, self._expects_bare_close = True, True, False
            if rest:
                self.add_content(rest)

    def finish(self, *, cut_off: bool, shown: bool) -> tuple[str, str]:
        """The whole reasoning and text. `shown` says that the caller has already seen some of the text."""
        reasoning, text = "".join(self.reasoning), "".join(self.text + self._held)
        if self._stage is _Stage.THINKING:
            if self._expects_bare_close and not cut_off:
                return "", text + reasoning + self._pending  # it did not think after all
            self.opened_in_thought = self._expects_bare_close
            return reasoning + self._pending, ""
        text = (text + self._pending).lstrip() if self._closed_tag else text + self._pending
        close = None if self._settled or _CLOSE not in text else _BARE_CLOSE.search(text)
        if close and _OPEN not in (thought := text[: close.start()]) and thought.count("```") % 2 == 0:
            self.opened_in_thought = True
            if not shown:
                return thought, text[close.end() :].lstrip()
        return reasoning, text
