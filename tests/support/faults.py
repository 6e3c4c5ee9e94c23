"""Every way in which an upstream fails. Where one writes text, it is a wrong answer that must never ship."""

from app.chat.limits import MAX_EVENT_BYTES, MAX_REPLY_CHARS
from tests.support.scripts import (
    DONE,
    HANG,
    RESET,
    Script,
    chunk,
    ending,
    errors,
    frame,
    replies_json,
    streams,
)

WRONG = "PARTIAL"
SECRET = "upstream-secret"
_HTML = [f"<html><body>{SECRET}</body></html>".encode()]

FAULTS = {
    "reset at once": Script([RESET]),
    "reset midway": streams(WRONG, RESET),
    "429": errors(429, SECRET, retry_after=0.05),
    "429 without Retry-After": errors(429, SECRET),
    "401": errors(401, SECRET),
    "500": errors(500, SECRET),
    "503 as HTML": Script(_HTML, 503, {"content-type": "text/html"}),
    "200 as HTML": Script(_HTML, 200, {"content-type": "text/html"}),
    "redirect": replies_json({}, 307, location="/v1/chat/completions"),
    "error under a 200": errors(200, SECRET),
    "error frame": streams(WRONG, frame({"error": {"message": SECRET, "code": 500}}), ending()),
    "error line": streams(WRONG, b'error: {"message": "%b"}\n\n' % SECRET.encode(), ending()),
    "finish_reason error": streams(WRONG, chunk("error"), DONE),
    "no finish_reason": streams(WRONG, DONE),
    "stops": streams(WRONG, chunk()),
    "stops inside a frame": streams(WRONG, b'data: {"choices": [{"finish_reason": "stop"'),
    "broken frame": streams(WRONG, b"data: {oops\n\n", ending()),
    "frame of the wrong shape": streams(WRONG, b'data: {"choices": "many"}\n\n', ending()),
    "not UTF-8": streams(b'data: {"choices": [{"delta": {"content": "\xff"}}]}\n\n', ending()),
    "empty": streams(ending()),
    "silent": Script([HANG]),
    "stalls": streams(WRONG, HANG),
    "never ends": streams(*[WRONG, 0.2] * 5000),
}
HUGE_FAULTS = {
    "enormous line": streams(b"data: ", *[b"x" * 2**20] * (MAX_EVENT_BYTES // 2**20 + 1), HANG),
    "enormous reply": streams(
        *[chunk(content=WRONG.ljust(2**20, "x"))] * (MAX_REPLY_CHARS // 2**20 + 1), ending()
    ),
}
