import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.chat.thinking import Splitter
from app.chat.tools.guard import NO_TOOLS, open_toolbox
from app.chat.tools.written import recover_calls
from tests.support.generators import cut

PARAMETERS = {"properties": {"path": {"type": "string"}, "lines": {"type": "integer"}}}
TOOLBOX = open_toolbox(json.dumps([{"function": {"name": "read", "parameters": PARAMETERS}}]).encode(), None)
ARGUMENTS = '{"path": "12", "lines": 3}'
HERMES = f'<tool_call>\n{{"name": "read", "arguments": {ARGUMENTS}}}\n</tool_call>'
XML = "<function=read>\n<parameter=path>\n12\n</parameter>\n<parameter=lines>\n3\n</parameter>\n</function>"
FORMS = [
    HERMES,
    f"<tool_call>\n{XML}\n</tool_call>",
    f"{XML}\n</tool_call>",
    f'{{"name": "read", "parameters": {ARGUMENTS}}}',
    f'<|python_tag|>{{"type": "function", "name": "read", "parameters": {ARGUMENTS}}}<|eom_id|>',
    f'{{"type": "function", "function": {{"name": "read", "arguments": {ARGUMENTS}}}}}',
    '[read(path="12", lines=3)]',
    "<|tool_call_start|>[read(path='12', lines=3)]<|tool_call_end|>",
    f"[TOOL_CALLS]read[ARGS]{ARGUMENTS}",
    f'[TOOL_CALLS] [{{"name": "read", "arguments": {ARGUMENTS}}}]',
    "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>12</arg_value><arg_key>lines</arg_key><arg_value>3</arg_value></tool_call>",
    f"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    f'[TOOL_REQUEST]{{"name": "read", "arguments": {ARGUMENTS}}}[END_TOOL_REQUEST]',
]


def recovered(text):
    calls = recover_calls(text, TOOLBOX)
    return calls and [(call.name, json.loads(call.arguments)) for call in calls]


def split(pieces, toolbox=NO_TOOLS, **options):
    splitter = Splitter(toolbox, **options)
    for piece in pieces:
        splitter.add_content(piece)
    return "".join(splitter.text), splitter.finish(cut_off=False, shown=False)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_recovered_and_never_shown(form):
    assert recovered(f"\n {form}\n") == [("read", json.loads(ARGUMENTS))]
    assert split(form, TOOLBOX) == ("", ("", form))


@pytest.mark.parametrize("form", FORMS)
def test_a_quoted_call_stays_text(form):
    for quoted in (f"You could write {form}", f"```\n{form}\n```", f"`{form}`", f"{form} is how it looks."):
        assert recovered(quoted) is None


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_off_call_is_never_repaired_and_never_text(form):
    for end in range(form.index("read") + 6, form.rindex("3") + 2):
        assert recovered(form[:end]) == (), form[:end]


def test_parallel_calls_are_kept():
    assert len(recovered(f"{HERMES}\n{HERMES}")) == len(recovered('[read(path="a"), read(path="b")]')) == 2


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "read"}',
        "[1, 2]",
        "[read the docs](x)",
        "<b>Hi</b>",
        '{"name": ',
    ],
)
def test_other_text_stays_text(text):
    assert recovered(text) is None


def test_python_is_never_run():
    assert recovered('[read(path=__import__("os").getcwd())]') == ()


@given(
    st.lists(
        st.sampled_from([*FORMS, "[", "{", "<tool_call>", "]", '"', " ", "\0"]) | st.text(max_size=4),
        max_size=4,
    ),
    st.data(),
)
def test_whatever_is_a_call_was_not_shown_on_the_way(parts, data):
    text = "".join(parts)[: data.draw(st.integers(0, 400))]
    shown, (_, whole) = split(data.draw(cut(text)), TOOLBOX)
    assert whole == text and shown in ("", text)
    assert recover_calls(text, TOOLBOX) is None or shown == ""


@pytest.mark.parametrize(
    ("content", "reasoning", "text"),
    [
        ("\n<think>a</think>\n\nb", "a", "b"),
        ("<think>a", "a", ""),
        ("a\n</think>\n\nb", "a\n", "b"),
        ("  indented", "", "  indented"),
        ("Close it with `</think>` or </think> here.", "", "Close it with `</think>` or </think> here."),
        ("Write <think>a</think> first.", "", "Write <think>a</think> first."),
        ("```\n</think>\n```", "", "```\n</think>\n```"),
        ("<think>a</think>b\n</think>\nc", "a", "b\n</think>\nc"),
    ],
)
@given(data=st.data())
def test_inline_reasoning_is_set_apart_wherever_the_chunks_end(content, reasoning, text, data):
    assert split(data.draw(cut(content)))[1] == (reasoning, text)


def test_a_worker_expected_to_think_may_just_answer():
    assert split(["Just ", "the answer, at length."], opens_in_thought=True) == (
        "",
        ("", "Just the answer, at length."),
    )
