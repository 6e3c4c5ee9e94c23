"""With `notice`, doubt is shown in the reply itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.chat.notice import strip_notice, with_notice
from tests.support.gateway import QUESTION, SHELL
from tests.support.scripts import calls, errors, says, writes

DOUBTED = "Canberra\n\n[meshgate: 2 of 3 models disagreed: “Sydney”, “Perth”]"


@pytest.fixture
def gateway(start):
    return lambda big, s1, s2: start({"big": big, "s1": s1, "s2": s2}, mesh={"notice": True})


@pytest.mark.looptime
@pytest.mark.parametrize("stream", [False, True])
async def test_a_contested_reply_ends_with_one_line_that_never_reaches_a_worker(gateway, stream):
    mesh = await gateway(writes("Canberra", 1, 2), says("Sydney"), says("Perth"))
    assert (await mesh.ask(stream=stream)).text == DOUBTED
    await mesh.ask(messages=[*QUESTION, {"role": "assistant", "content": DOUBTED}, *QUESTION])
    assert mesh.upstream.asked[-1].body["messages"][1]["content"] == "Canberra"


@pytest.mark.looptime
async def test_a_degraded_reply_says_so(gateway):
    answer = await (await gateway(errors(500), says("Sydney"), says("Sydney"))).ask()
    assert answer.text == "Sydney\n\n[meshgate: only small models answered]"


@pytest.mark.looptime
@pytest.mark.parametrize("text", ['{"city": "Canberra"}', '```json\n["Canberra"]\n```', "Sydney"])
async def test_json_and_an_agreed_reply_get_none(gateway, text):
    assert (await (await gateway(says(text, 1), says("Sydney"), says("Sydney"))).ask()).text == text


@pytest.mark.looptime
async def test_a_tool_call_gets_none(gateway):
    mesh = await gateway(calls(("shell", {"command": "ls"}), after=1), says("Sydney"), says("Perth"))
    answer = await mesh.ask(tools=[SHELL])
    assert (answer.mesh["needs_review"], answer.text) == (True, "")


@given(
    st.text(min_size=1),
    st.lists(st.sampled_from(["![x](y)", "\n", "]", "<b>", "[meshgate: ", "a"])).map("".join),
)
def test_whatever_a_model_said_the_notice_is_one_plain_line_and_comes_off(text, said):
    noticed = with_notice(text, said)
    assert not set(noticed[len(text) + 3 : -1]) & set("\n[]<>")
    assert strip_notice(noticed) == text
