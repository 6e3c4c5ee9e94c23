"""Reads a refusal for the changes that might cure it, the likeliest first.

An error may quote the prompt or list fields that are fine, so each of these is a guess. It counts only once
the server has taken the changed request.
"""

import re
from collections.abc import Iterable, Iterator

from app.chat.reply import Fault
from app.upstream.changes import (
    CAPS,
    AddReasoning,
    AddSignatures,
    Change,
    Changes,
    Fields,
    JoinSystemToUser,
    JoinUserToTool,
    LeaveOut,
    Rename,
    SetTo,
)
from app.upstream.errors import UpstreamError

# Without one of these a worker would be doing another task, or (the last two) doing it on other terms.
_THE_TASK = frozenset(
    """model messages stream tools tool_choice response_format stop n modalities audio web_search_options
    grammar json_schema structured_outputs guided_json guided_regex guided_choice guided_grammar
    provider guardrails""".split()
)
# What OpenAI's API takes. A value outside is the caller's mistake, which the refusal should tell them of.
_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "presence_penalty": (-2, 2), "frequency_penalty": (-2, 2)}
# With the task itself and the token cap, this is all that the strictest servers take.
_UNIVERSAL = frozenset({*_RANGES, "parallel_tool_calls"})
# Errors use these as plain words, so they name a field only when they are set off like one.
_PLAIN_WORDS = frozenset({"user", "name", "n", "index", "text"})
# Other names for a field, as `_folded` gives them.
_ALIASES = {
    **dict.fromkeys(("maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens"), CAPS),
    **dict.fromkeys(("thinking", "reasoning"), ("reasoning_effort",)),
}
# Bedrock and Cohere name the token cap in words.
_CAP_IN_WORDS = re.compile(r"max(?:imum)? (?:number of )?(?:output |completion |new )?tokens", re.IGNORECASE)
# A caller may invent fields, so these bound the size of the lesson that one refusal leaves.
_FIELD_NAME = re.compile(r"[\w-]{1,48}", re.ASCII)
_MOST_AT_ONCE = 32

# Wordings that call for one particular change.
_DEMANDS: dict[str, Change] = {
    r"after.{0,10}tool|roles must alternate|expected last role": JoinUserToTool(),
    r"(?:system|developer)\W{1,2}(?:role|message|prompt|instruction)s? (?:is |are )?not (?:supported|enabled)"
    r"|not support \W?system|only user and assistant roles|roles must alternate": JoinSystemToUser(),
    # Anthropic takes either. The temperature is the one that callers set on purpose.
    r"top_p.{0,30}cannot both": LeaveOut("top_p"),
    r"thought.?signature": AddSignatures(),
    r"(?:missing|requires?)\W+reasoning_content|reasoning_content.{0,60}(?:must be|missing|required)": (
        AddReasoning()
    ),
    r"reasoning.effort\W{1,4}(?:(?:is|to|of|set|must|be)\W{1,3}){0,4}none": SetTo("reasoning_effort", "none"),
}
_WORD = re.compile(r"""(?P<set_off>['"`.]|: )?(?P<word>[A-Za-z_][\w-]*)""")
_UNKNOWN_FIELDS = re.compile(
    r"extra_forbidden|extra (?:inputs|fields)|additional properties"
    r"|(?:unknown|unrecognized) (?:field|param|key)s",
    re.IGNORECASE,
)
_CANNOT_STREAM = re.compile(
    r"(?:verified to|not support|cannot) \W?stream|\bstream(?:ing)?\W? (?:\w+ ){0,2}(?:not |un)supported",
    re.IGNORECASE,
)
_UNSUPPORTED = re.compile(
    r"unsupported|not (?:support|permit|allow)|unknown|unrecognized|extra", re.IGNORECASE
)
_TOO_HIGH = re.compile(r"too (?:large|high|big)|exceed", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w./:-])\d{1,3}(?:,\d{3})+\b|(?<![\w./-])\d{1,9}(?![\w-]|\.\d)")
_AT_LEAST = re.compile(
    r"(?:>=|≥|at least|minimum\D{0,15}|greater than or equal to) ?(\d{1,9})", re.IGNORECASE
)
# OpenAI takes no cap below 16, so a lower number in an error is not taken for a limit. A cap that is below a
# server's minimum is raised to it, but never far, since the caller pays for the tokens.
_LEAST_CAP, _MOST_RAISED_CAP = 16, 64
# An error may give the context and the prompt's length beside the limit.
_LIMITS_TRIED = 3
# For a server that asks for fewer tokens and gives no number.
_GUESSED_CAPS = (16_384, 4096, 1024)


def may_be_cured(error: UpstreamError) -> bool:
    """OpenRouter answers 402 to a cap that the credit would not cover, and OpenAI 403 to logprobs."""
    return error.failure.fault in (Fault.REFUSED, Fault.NO_TOOLS) or error.status in (402, 403)


def remedies(error: UpstreamError, sent: Fields, in_history: set[str], added: list[str]) -> Iterator[Changes]:
    """`sent` are the refused request's fields, `in_history` its messages', and `added` the gateway's own."""
    message = error.message
    optional = [name for name in (*sent, *sorted(in_history)) if _may_go(name, sent, in_history)]
    yield from (
        (change,) for wording, change in _DEMANDS.items() if re.search(wording, message, re.IGNORECASE)
    )

    blamed = [name for path in error.paths if (name := _field_at(path))]
    yield _leave_out(name for name in blamed if name in optional)
    named = [] if error.quotes_input else _named(message, [*optional, *CAPS])
    for name in dict.fromkeys(blamed + named):
        if name in CAPS:
            yield from ((change,) for change in _cap_remedies(error, sent))
        elif name in optional:
            yield (LeaveOut(name),)
    yield _leave_out(name for name in named if name in optional)

    if "tools" in sent and "reasoning_effort" in message and "tool" in message:
        yield (SetTo("reasoning_effort", "none"),)  # reasoning is on by default, so leaving it out did not do
    if "stream" in blamed or _CANNOT_STREAM.search(message):
        yield (SetTo("stream", False),)
    if error.failure.fault is Fault.REFUSED:
        yield _leave_out(added)
        if not blamed and _UNKNOWN_FIELDS.search(message):
            yield _leave_out(name for name in optional if name not in _UNIVERSAL)


def _leave_out(names: Iterable[str]) -> Changes:
    return tuple(map(LeaveOut, dict.fromkeys(names)))[:_MOST_AT_ONCE]


def _may_go(name: str, sent: Fields, in_history: set[str]) -> bool:
    if name in CAPS or not _FIELD_NAME.fullmatch(name):
        return False
    value = sent.get(name)
    if name in _THE_TASK:  # only where it says nothing, as some SDKs send every field
        return value in (None, [], {"type": "text"}) or (name, value) == ("n", 1)
    if name in _RANGES and name not in in_history and value is not None:
        return type(value) in (int, float) and _RANGES[name][0] <= value <= _RANGES[name][1]
    return True


def _field_at(path: list[str]) -> str | None:
    """The field to leave out: `reasoning` for `reasoning.summary`, and `name` for `messages[2].name`."""
    steps = path[1:] if path[:1] == ["body"] else path
    return (steps[-1] if steps[0] == "messages" else steps[0]) if steps else None


def _named(message: str, fields: list[str]) -> list[str]:
    """The fields that an error's words name: first those that it quotes, and then in its order."""
    known = {_folded(name): name for name in fields}
    mentions = sorted(
        _WORD.finditer(_CAP_IN_WORDS.sub(CAPS[0], message)), key=lambda mention: not mention["set_off"]
    )
    words = [_folded(m["word"]) for m in mentions if m["set_off"] or m["word"].lower() not in _PLAIN_WORDS]
    return [name for word in words for name in (known.get(word), *_ALIASES.get(word, ())) if name]


def _folded(name: str) -> str:
    """Gemini names `top_p` as `topP`."""
    return name.replace("_", "").replace("-", "").lower()


def _cap_remedies(error: UpstreamError, sent: Fields) -> Iterator[Change]:
    """A cap is left out only where the server has none, or where its own limit is the lower."""
    message = error.message
    name, other = CAPS[::-1] if CAPS[1] in sent else CAPS
    numbers = [int(number.replace(",", "")) for number in _NUMBER.findall(message)]
    if not numbers and "fewer" in message:
        numbers = list(_GUESSED_CAPS)
    # With no cap sent, the server speaks of its default one.
    cap = sent[name] if isinstance(sent.get(name), int) else max(numbers, default=0)
    lower = {number for number in numbers if _LEAST_CAP <= number < cap and number != error.status}
    for limit in sorted(lower, reverse=True)[:_LIMITS_TRIED]:
        excluded = re.search(rf"{limit} \(exclusive|(?:less than|<) {limit}\b", message)
        yield SetTo(name, limit - bool(excluded))
    if (least := _AT_LEAST.search(message)) and cap < int(least[1]) <= _MOST_RAISED_CAP:
        yield SetTo(name, int(least[1]))
    if error.failure.fault is Fault.REFUSED:
        unsupported = _UNSUPPORTED.search(message)
        if other in message or unsupported:
            yield Rename(name, other)
        if unsupported or _TOO_HIGH.search(message):
            yield LeaveOut(name)
