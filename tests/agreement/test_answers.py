"""What a read answer tells the rest of the core, and the promises that hold for any text."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.agreement import Agreement, compare, likeness, read_answer, read_conversation, with_number

CHOICE = "Which is a metal?\nA. Neon\nB. Zinc"
QUESTIONS = [
    "",
    "What is 5 - 9?",
    "How many cats?",
    "Who built it?",
    "When was it built?",
    "Why is it so?",
    "Is it safe?",
    "Tea or coffee?",
    "Sort b, a",
    "def f(x): return x\nWhat is the output?",
    "这是什么？",
    CHOICE,
]
ESSAY = "Glaciers grind the rock beneath them as they slide downhill, and so carve wide valleys. " * 2


def read_question(text, vote_on=None, system=None):
    messages = [{"role": "system", "content": system}] if system else []
    return read_conversation(
        [*messages, {"role": "user", "content": text}], vote_on=[vote_on] if vote_on else []
    )


def read(question, reply, vote_on=None):
    return read_answer(read_question(question, vote_on), reply)


@pytest.mark.parametrize(
    ("question", "reply", "short"),
    [
        ("What is the capital of Peru?", "The capital of Peru is Lima.", "Lima"),
        ("What is 5 - 9?", "5 - 9 = −4", "-4"),
        (CHOICE, "Zinc is a metal.", "B"),
        (CHOICE, "I lean towards option A.", "A"),
        ("How many cats?", "I'm not sure, but I think 3.", "3"),
        ("Is it safe?", "It is not safe.", "no"),
        ("When did it open?", "It opened on 2 May 1901.", "It opened on 2 May 1901"),
        ("How many?", "At most 5.", "At most 5"),
        ("How many?", "6 * 4 =", "6 * 4 ="),
        ("Where in Virginia?", "Richmond, West Virginia", "Richmond, West Virginia"),
        ("Is it safe?", "Yes, but only if it is dry.", "Yes, but only if it is dry."),
        ("Use JSON.", '{"b": 1, "a": 2, "confidence": 1}', '{"a":2,"b":1}'),
        ("中国最长的河流是什么？", "中国最长的河流是长江。", "长江"),
        ("日本で一番高い山は何ですか？", "日本で一番高い山は富士山です。", "富士山"),
    ],
)
def test_the_short_form_is_the_answer_alone(question, reply, short):
    answer = read(question, reply)
    assert (answer.short, answer.found, answer.long_form) == (short, True, False)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Who built it?", "I'm sorry, but I can't help with that."),
        ("Who built it?", "I don't know, but you could ask the museum. It opens at ten."),
        ("How many cats are left?", "How many cats are left?"),
        ("How many cats are left?", "Then 2 more cats come in. " * 50),
        ("Use JSON.", '{"reasoning": "First we add the'),
        (CHOICE, "Both have their uses."),
        ("Who built it?", " "),
    ],
)
def test_a_reply_that_commits_to_nothing_is_marked(question, reply):
    answer = read(question, reply)
    assert (answer.found, answer.refuses) == (False, reply.startswith("I"))


def test_two_refusals_do_not_outvote_an_answer():
    a, b = read("Who built it?", "I don't know."), read("Who built it?", "I do not know that.")
    assert (compare(a, b), likeness(a, b)) == (Agreement.UNSURE, 0)


def test_only_long_prose_and_programs_are_long_form():
    assert read("Why are the valleys wide?", ESSAY).long_form
    assert read("Write it.", "```python\nimport os\nprint(os.sep)\n```").long_form
    assert not read("Why are the valleys wide?", "Because of glaciers.").long_form
    assert not read("What is 2 + 2?", f"{ESSAY}So 2 + 2 = 4.").long_form


@pytest.mark.parametrize(
    ("question", "reply", "alike", "unlike"),
    [
        ("Why are the valleys wide?", ESSAY, "Glaciers slide downhill and grind rock.", "Rivers wander."),
        (
            "Who built it?",
            "Eiffel",
            "I believe that Gustave Eiffel did. He was French.",
            "Perhaps Brunel did.",
        ),
        (
            "Add 3 and 4. How many?",
            "7",
            "3 + 4 = 7, as you see.\nThat was easy.",
            "3 + 4 = 8.\nThat was easy.",
        ),
        ("SHIP or HOLD?", "SHIP", "We should go with ship.", "I lean towards hold."),
        (CHOICE, "B", "I lean towards option B. Metals conduct.", "I think that neon is one."),
        (
            "Use JSON.",
            '{"a": 1, "b": 1, "c": 1, "d": "x y z"}',
            '{"a": 1, "b": 1, "c": 1, "d": "x y"}',
            '{"e": 1}',
        ),
    ],
)
def test_likeness_guesses_which_unsure_reply_agrees(question, reply, alike, unlike):
    first, second, third = (read(question, text) for text in (reply, alike, unlike))
    assert compare(first, second) is Agreement.UNSURE
    assert likeness(first, second) >= 0.6 > likeness(first, third)


@pytest.mark.parametrize(
    ("system", "reply", "off_format"),
    [
        ("Answer as <answer>...</answer>.", "<answer>4</answer>", False),
        ("Answer as <answer>...</answer>.", "The answer is 4.", True),
        ("Use \\boxed{}.", "4", True),
        ("Read <document>2 + 2</document>.", "4", False),
        ("Use JSON.", '{"why": "a "b"", "answer": 4}', True),
    ],
)
def test_a_reply_without_the_form_asked_for_is_marked(system, reply, off_format):
    assert read_answer(read_question("What is 2 + 2?", system=system), reply).off_format is off_format


@pytest.mark.parametrize(
    ("question", "firm", "guess"),
    [
        ("How many cats?", "3", "2.67"),
        ("Who built it?", "Eiffel", "I'm not sure, but maybe Eiffel."),
        ("Add 3 and 4, step by step.", "Counting on from 3 gives 4, 5, 6, 7, so 7.", "7"),
        (
            "Add 3 and 4.",
            f'{{"reasoning": "{ESSAY * 2} 7", "answer": 7}}',
            f'{{"reasoning": "{ESSAY * 2}", "answer": 7}}',
        ),
        ("Add 3 and 4.", "The answer is 7.", "The answer is impossible without more data."),
    ],
)
def test_a_guess_is_marked(question, firm, guess):
    assert (read(question, firm).doubtful, read(question, guess).doubtful) == (False, True)


def test_a_unit_and_a_rate_make_an_answer_more_specific():
    bare, with_unit, with_rate = (
        read("How much?", reply).specificity for reply in ("5", "5 mg", "5 mg a day")
    )
    assert bare < with_unit < with_rate


def test_only_numbers_in_one_unit_can_be_averaged():
    replies = ["2", "2.5 km", "2500 m", "2 km/h", "2 leagues", '{"value": 2, "unit": "km"}']
    assert len({read("How far?", reply).unit for reply in replies}) == len(replies)
    assert read("How far?", "2.5 km").unit == read("How far?", "3 kilometres").unit
    assert read("How many km?", "2.5 km").unit is None


def test_a_form_from_the_start_of_a_long_chat_still_counts():
    chat = [{"role": "user", "content": "Always reply in <answer> tags."}]
    chat += [{"role": role, "content": "x" * 10_000} for role in ("assistant", "user")] * 500
    assert read_answer(read_conversation(chat), "4").off_format


@pytest.mark.parametrize(
    ("reply", "number", "confidence"),
    [
        ("About 1,500 kg.", 1500, None),
        ('{"answer": "2.5", "confidence": 0.8}', 2.5, 0.8),
        ('{"estimate": 7, "confidence": "85%"}', 7, 0.85),
        ('{"low": 1, "high": 3, "confidence": 90}', None, 0.9),
        ('{"answer": true, "confidence": "high"}', None, None),
        ('{"answer": "1e999", "confidence": -1}', None, None),
    ],
)
def test_numbers_and_confidence(reply, number, confidence):
    answer = read("How much does it weigh?", reply)
    assert (answer.number, answer.confidence) == (number, confidence)


def test_vote_on_reaches_a_nested_field():
    a = read("Rate it.", '{"review": {"stars": 4, "text": "Fine"}}', "review.stars")
    b = read("Rate it.", '{"review": {"stars": 4, "text": "Good"}}', "review.stars")
    assert (compare(a, b), a.number) == (Agreement.SAME, 4)


@pytest.mark.parametrize(
    ("reply", "vote_on", "expected"),
    [
        ("It weighs 3 kg.", None, 4.5),
        ('```json\n{"answer": 3, "confidence": 0.9}\n```', None, {"answer": 4.5, "confidence": 0.9}),
        ('{"answer": "3"}', None, {"answer": "4.5"}),
        ('{"item": "crate", "kg": 3}', None, {"item": "crate", "kg": 4.5}),
        ('{"size": {"kg": 3, "m": 1}}', "size.kg", {"size": {"kg": 4.5, "m": 1}}),
    ],
)
def test_a_mean_takes_the_place_of_the_number(reply, vote_on, expected):
    assert json.loads(with_number(read_question("How heavy?", vote_on), reply, 4.5)) == expected


def test_a_whole_mean_has_no_decimals():
    assert with_number(read_question("How many?"), "3", 0.1 * 3 * 10) == "3"


def test_a_question_at_the_end_of_a_huge_message_is_found():
    assert read("Some log line.\n" * 70_000 + CHOICE, "Zinc").short == "B"


def test_line_endings_and_a_byte_order_mark_change_nothing():
    code = "```python\ndef f(x):\n    return x\n```"
    saved = read("Write it.", "\ufeff" + code.replace("\n", "\r\n"))
    assert compare(read("Write it.", code), saved) is Agreement.SAME
    assert read(CHOICE.replace("\n", "\r\n"), "Neon").short == "A"


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize(
    "reply",
    ["[" * 50_000, '{"a":' * 5_000 + "1" + "}" * 5_000, "9" * 50_000, '{"answer": ' + "9" * 5_000 + "}"],
    ids=["brackets", "nesting", "digits", "json digits"],
)
def test_extreme_replies_are_read(question, reply):
    assert len(read(question, reply).short) <= 120


PIECES = st.sampled_from(
    [
        *"0179.,:;-+/^=<>%$()[]{}\"'`*#\\\n ?AB²½٣é是の万\ud800",
        *[
            "```",
            "```py\n",
            "def f(",
            '{"answer": ',
            '"confidence": ',
            "1e99",
            "\\frac{",
            "\\boxed{",
            "\\ud800",
        ],
        *["The answer is ", "not ", "Lima ", "tea ", " or ", "May ", "two ", "million ", " km", " pm", "yes"],
    ]
)
TEXTS = st.lists(PIECES, max_size=14).map("".join) | st.text(max_size=40)


@given(st.sampled_from(QUESTIONS) | TEXTS, TEXTS, TEXTS)
def test_any_two_texts_compare_symmetrically_and_within_bounds(text, first, second):
    question = read_question(text)
    a, b = read_answer(question, first), read_answer(question, second)
    assert compare(a, b) is compare(b, a)
    assert 0 <= likeness(a, b) == likeness(b, a) <= 1
    assert compare(a, read_answer(question, first)) is Agreement.SAME
    assert len(a.short.encode()) <= 480
    assert a.number is None or math.isfinite(a.number)
    assert a.confidence is None or 0 <= a.confidence <= 1
    assert with_number(question, first, 2.5).encode()


FORMS = st.sampled_from(["{}", "{:,}", "The total is {}.", "So we get \\boxed{{{}}}", '{{"answer": "{}"}}'])


@given(st.integers(-(10**25), 10**25), st.integers(-2, 2), FORMS, FORMS)
def test_integers_agree_exactly_when_they_are_equal(number, step, one_form, other_form):
    a, b = read("How many?", one_form.format(number)), read("How many?", other_form.format(number + step))
    assert compare(a, b) is (Agreement.DIFFERENT if step else Agreement.SAME)


@given(
    st.sampled_from(QUESTIONS),
    st.sampled_from(["Take 5 mg", "Lima", "The tea is hot", "It opened in 1901", "x + 2"]),
    st.text("bcfgjkqvxz", min_size=3, max_size=8),
    st.integers(0, 4),
)
def test_a_word_that_the_rules_do_not_know_is_never_dropped(question, reply, word, place):
    words = reply.split()
    words.insert(place, word)
    assert compare(read(question, reply), read(question, " ".join(words))) is not Agreement.SAME
