"""What a scripted worker does when it is asked."""

import json
from dataclasses import dataclass, field

HANG = 1e6
RESET = object()
"""A step that drops the connection."""
DONE = b"data: [DONE]\n\n"
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


@dataclass
class Script:
    steps: list
    """Bytes to send, seconds to wait, or RESET. A wait before the first bytes delays the status line too."""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


def frame(payload):
    return b"data: %b\n\n" % json.dumps(payload, ensure_ascii=False).encode()


def chunk(finish_reason=None, logprobs=None, **delta):
    return frame(
        {"choices": [{"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": finish_reason}]}
    )


def ending(finish_reason="stop", usage=USAGE):
    return chunk(finish_reason) + frame({"choices": [], "usage": usage}) + DONE


def streams(*steps):
    """Text steps become content chunks."""
    return Script([chunk(content=step) if isinstance(step, str) else step for step in steps])


def says(text, after=0, finish_reason="stop", usage=USAGE):
    return streams(after, chunk(content=text) + ending(finish_reason, usage))


def writes(text, start=0, end=0):
    """Sends its first character at `start` and the rest at `end`."""
    return streams(start, text[0], end - start, chunk(content=text[1:]) + ending())


def calls(*named_arguments, after=0, finish_reason="tool_calls", **extra):
    """Each call is a name and its arguments, which may be a string of broken JSON."""
    frames = b""
    for index, (name, arguments) in enumerate(named_arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        head = {"index": index, "id": "call_0", "function": {"name": name, "arguments": text[:3]}, **extra}
        frames += chunk(tool_calls=[head]) + chunk(
            tool_calls=[{"index": index, "function": {"arguments": text[3:]}}]
        )
    return streams(after, frames + ending(finish_reason))


def hangs():
    return Script([HANG])


def replies_json(body, status=200, after=0, **headers):
    fields = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Script([after, json.dumps(body).encode()], status, {"content-type": "application/json", **fields})


def errors(status, message="it went wrong", after=0, **headers):
    return replies_json({"error": {"message": message}}, status, after, **headers)
