"""One conversation through each official SDK, which validates all that it receives against its own types."""

import json
from dataclasses import dataclass

import anthropic
import openai

from tests.support.gateway import SHELL

SCHEMA = SHELL["function"]["parameters"]
STRICT = {"max_retries": 0, "_strict_response_validation": True}


def openai_client(url, key="unused"):
    return openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key, **STRICT)


def anthropic_client(url, key="unused"):
    return anthropic.AsyncAnthropic(base_url=url, api_key=key, **STRICT)


@dataclass
class Said:
    text: str
    reasoning: str
    calls: list
    """Each is an id, a name and the arguments."""
    cut_off: bool
    tokens: tuple


class Conversation:
    """Each reply goes back into the history as the SDK's own objects, the way its docs show."""

    def __init__(self, url, streamed, key="unused"):
        self.client, self.streamed = self.connect(url, key), streamed
        self.history = [{"role": "user", "content": "What is the capital of Australia?"}]


class Chat(Conversation):
    connect = staticmethod(openai_client)
    shell = SHELL
    cap = "max_completion_tokens"

    async def ask(self, **fields):
        fields = {"model": "mesh", "messages": self.history} | fields
        if self.streamed:
            async with self.client.chat.completions.stream(
                stream_options={"include_usage": True}, **fields
            ) as stream:
                try:
                    reply = await stream.get_final_completion()
                except openai.LengthFinishReasonError as cut_off:
                    reply = cut_off.completion
        else:
            reply = await self.client.chat.completions.create(**fields)
        (choice,) = reply.choices
        message, calls = choice.message, choice.message.tool_calls or ()
        self.history.append(message)
        assert (choice.finish_reason == "tool_calls") == bool(calls)
        return Said(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            [(call.id, call.function.name, json.loads(call.function.arguments)) for call in calls],
            choice.finish_reason == "length",
            (reply.usage.prompt_tokens, reply.usage.completion_tokens),
        )

    def give(self, results):
        self.history += ({"role": "tool", "tool_call_id": id_, "content": text} for id_, text in results)


class Responses(Conversation):
    connect = staticmethod(openai_client)
    shell = {"type": "function", "name": "shell", "parameters": SCHEMA}  # noqa: RUF012
    cap = "max_output_tokens"

    async def respond(self, **fields):
        fields = {"model": "mesh", "input": self.history} | fields
        if self.streamed:
            async with self.client.responses.stream(**fields) as stream:
                events = [event async for event in stream]
            reply = events[-1].response
            written = [event.snapshot for event in events if event.type == "response.output_text.delta"]
            assert "".join(written[-1:]) == reply.output_text
        else:
            reply = await self.client.responses.create(**fields)
        self.history += reply.output
        return reply

    async def ask(self, **fields):
        reply = await self.respond(**fields)
        calls = [item for item in reply.output if item.type == "function_call"]
        return Said(
            reply.output_text,
            "".join(part.text for item in reply.output if item.type == "reasoning" for part in item.summary),
            [(call.call_id, call.name, json.loads(call.arguments)) for call in calls],
            reply.status == "incomplete" and reply.incomplete_details.reason == "max_output_tokens",
            (reply.usage.input_tokens, reply.usage.output_tokens),
        )

    def give(self, results):
        self.history += (
            {"type": "function_call_output", "call_id": id_, "output": text} for id_, text in results
        )


class Messages(Conversation):
    connect = staticmethod(anthropic_client)
    shell = {"name": "shell", "input_schema": SCHEMA}  # noqa: RUF012
    cap = "max_tokens"

    async def ask(self, **fields):
        usual = {"max_tokens": 1000, "thinking": {"type": "adaptive"}}
        fields = {"model": "mesh", "messages": self.history} | usual | fields
        if self.streamed:
            async with self.client.messages.stream(**fields) as stream:
                reply = await stream.get_final_message()
        else:
            reply = await self.client.messages.create(**fields)
        self.history.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        assert (reply.stop_reason == "tool_use") == bool(calls)
        return Said(
            "".join(block.text for block in reply.content if block.type == "text"),
            "".join(block.thinking for block in reply.content if block.type == "thinking"),
            [(call.id, call.name, call.input) for call in calls],
            reply.stop_reason == "max_tokens",
            (reply.usage.input_tokens, reply.usage.output_tokens),
        )

    def give(self, results):
        blocks = [{"type": "tool_result", "tool_use_id": id_, "content": text} for id_, text in results]
        self.history.append({"role": "user", "content": blocks})
