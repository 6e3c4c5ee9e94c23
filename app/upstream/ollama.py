"""Keeps Ollama from answering a prompt that it would trim.

Its OpenAI API drops what does not fit and answers 200, and no estimate can tell when: tokenizers differ
threefold on the same text. Its own API can be told to refuse instead, so a long prompt goes there first.
"""

import contextlib
from typing import Any

import msgspec
from msgspec import structs

from app.chat.history import Message, text_of
from app.chat.reply import Failure, Fault
from app.chat.request import Request
from app.upstream.client import Client
from app.upstream.discovery import load_and_measure
from app.upstream.errors import UpstreamError
from app.upstream.worker import Worker


async def confirm_room(client: Client, worker: Worker, request: Request) -> None:
    """Raises `UpstreamError` unless the whole prompt fits."""
    # No token is shorter than a byte. The other half is for the template and a Modelfile's system prompt.
    size = len(request.encoded_messages) + len(request.encoded_tools)
    if size <= (worker.facts.context_length or 0) // 2:
        return
    if worker.facts.context_is_assumed:
        with contextlib.suppress(UpstreamError):  # the trial will show what is wrong
            if context := await load_and_measure(client, worker.endpoint, worker.model):
                worker.learn(structs.replace(worker.facts, context_length=context, context_is_assumed=False))
    if overflow := worker.overflow(request):
        raise UpstreamError(overflow)
    try:
        tried = await client.fetch(
            worker.endpoint, worker.endpoint.native("/api/chat"), _trial(worker, request)
        )
    except UpstreamError as error:
        if error.failure.fault in (Fault.NO_ROOM, Fault.UNREACHABLE):
            raise
        # Only the high estimate is left to go by.
        if request.high_token_estimate > (worker.context_length or 0):
            raise UpstreamError(Failure(Fault.NO_ROOM)) from error
    else:
        if isinstance(tried, dict) and isinstance(count := tried.get("prompt_eval_count"), int):
            worker.check_count(request, count)  # an older Ollama trims the trial too


def _trial(worker: Worker, request: Request) -> dict[str, Any]:
    """Asks for one token. That leaves the prompt in Ollama's cache, where the real request finds it."""
    return {
        "model": worker.model,
        "messages": [_native(message) for message in request.messages],
        "tools": msgspec.Raw(request.encoded_tools or b"null"),
        "stream": False,
        "truncate": False,
        "options": {"num_predict": 1},
    }


def _native(message: Message) -> Message:
    """Its own API takes arguments as an object, and images as bare base64."""
    parts = message["content"] if isinstance(message.get("content"), list) else []
    images = [part["image_url"] for part in parts if part.get("image_url")]
    urls = [image.get("url") if isinstance(image, dict) else image for image in images]
    calls = [
        call | {"function": call["function"] | {"arguments": msgspec.Raw(call["function"]["arguments"])}}
        for call in message.get("tool_calls") or ()
    ]
    return message | {
        "content": text_of(message),
        "thinking": message.get("reasoning") or message.get("reasoning_content"),
        "images": [str(url).partition("base64,")[2] for url in urls],
        "tool_calls": calls,
    }
