"""`meshgate eval` on recorded answers."""

import csv
import gzip
import json
from pathlib import Path

import msgspec
import pytest

from app.evaluation.records import read_items

EXAMPLE = Path(__file__).parents[2] / "examples" / "answers.jsonl"
VERSION_1 = Path(__file__).with_name("recording-version-1.jsonl")


def row(gold=4, **replies):
    outputs = {
        name: {"content": reply} if isinstance(reply, str) else reply for name, reply in replies.items()
    }
    return {"question": "How many cats?", "gold": gold, "outputs": outputs}


# Each model is wrong on a third of the questions, and never together with another.
TAKING_TURNS = [row(a="5", b="Four.", c="4"), row(a="4", b="6", c="4 cats"), row(a="4", b="4", c="7")]


@pytest.fixture
def score(write, evaluate):
    def score(rows, *flags, note=""):
        status, output, errors = evaluate(write(rows), "--json", *flags)
        assert status == 0 and (note in errors if note else not errors)
        return json.loads(output)["pools"][0]

    return score


def accuracy(pool, strategy="arbiter"):
    return pool["strategies"][strategy]["accuracy"]["value"]


def test_a_vote_of_models_that_err_apart_beats_each_of_them(score, evaluate):
    pool = score(TAKING_TURNS * 10)
    assert [model["value"] for model in pool["models"].values()] == pytest.approx([2 / 3] * 3)
    assert (accuracy(pool), pool["beats_best_model"]) == (1, True)
    assert "The mesh beats its best model, a: +33.3 points" in evaluate("set.jsonl")[1]


def test_a_lead_on_few_questions_is_not_called_a_win(write, evaluate):
    assert "The mesh is not clearly better than a alone" in evaluate(write(TAKING_TURNS))[1]


def test_it_says_plainly_when_one_model_would_do(write, evaluate):
    output = evaluate(write([row(a="4", b="5", c="5"), row(a="4", b="4", c="5")]))[1]
    assert "The mesh does no better than a alone: -50.0 points" in output


def test_a_recorded_label_outranks_the_gold_answer(score):
    assert score([row(a={"content": "4", "correct": False})])["models"]["a"]["value"] == 0


def test_any_of_several_gold_answers_is_right(score):
    assert accuracy(score([row(gold=[3, "four"], a="4")])) == 1


def test_wrong_answers_by_dissent(score):
    pool = score([row(a="4", b="4", c="4")] * 2 + [row(a="4", b="4", c="5"), row(a="5", b="5", c="4")])
    assert pool["dissent"] == [{"up_to": 0, "turns": 2, "wrong": 0}, {"up_to": 0.5, "turns": 2, "wrong": 0.5}]
    assert pool["dissent_auroc"] == pytest.approx(2.5 / 3)


def test_a_turn_that_ships_nothing_is_wrong(score):
    pool = score([row(a="", b={"content": None}), row(a="4", b="")])
    assert (accuracy(pool), pool["dissent"]) == (0.5, [])


def test_the_track_record_is_learned_on_the_way_without_labels(score):
    assert accuracy(score([row(a="1", b="2", c="4")])) == 0
    assert (
        accuracy(score([row(a="1", b="4", c="4"), row(a="4", b="2", c="4"), row(a="1", b="2", c="4")])) == 1
    )


def test_a_mean_is_graded_as_its_own_answer(score):
    pool = score([row(a="3", b="5")])
    assert (accuracy(pool, "weighted"), accuracy(pool)) == (1, 0)


def test_recorded_confidence_is_used(score):
    assert accuracy(score([row(a="3", b={"content": "4", "confidence": 0.9})]), "confidence") == 1


def test_cascade_spares_the_strong_model_where_the_small_ones_agree(score):
    names = ("x-70b", "y-3b", "z-3b")
    pool = score([row(**dict(zip(names, replies, strict=True))) for replies in ("444", "445")])
    cascade = pool["strategies"]["cascade"]
    assert (pool["strong"], cascade["strong_spared"]) == ("x-70b", 0.5)
    assert cascade["calls_saved"] == pytest.approx(1 / 6)


def timed(text, seconds, first_token_seconds=0):
    return {"content": text, "seconds": seconds, "first_token_seconds": first_token_seconds}


@pytest.mark.parametrize(
    ("slow", "seconds", "right"),
    [(timed("4", 10), 10, 1), (timed("4", 30), 16, 0), (timed("4", 10, first_token_seconds=9), 4, 0)],
    ids=["a writer is awaited", "but only for draft_patience", "a silent worker gets only the grace"],
)
def test_recorded_times_drive_the_policy(score, slow, seconds, right):
    timing = score([row(a=timed("5", 1), b=timed("4", 2), c=slow)])["timed"]
    assert (timing["mean_seconds"], timing["accuracy"]["value"]) == (seconds, right)
    assert timing["waiting_mean_seconds"] == slow["seconds"]


def test_unrecorded_times_follow_from_the_length(score):
    assert score([row(a="4" + " " * 235)])["timed"]["mean_seconds"] == 2


def test_the_policy_comes_from_the_config_only_when_asked(score, tmp_path):
    (tmp_path / "config.toml").write_text('[meshes.quick]\nstrategy = "first_done"\n')
    assert score(TAKING_TURNS)["strategy"] == "arbiter"
    assert score(TAKING_TURNS, "--mesh", "quick")["strategy"] == "first_done"


def test_pools_beside_the_file_set_the_tiers_and_are_averaged_by_kind(write, evaluate, tmp_path):
    models = [{"name": name, "params_b": None} for name in "abc"]
    pools = {"peers": {"models": models, "strong": None}, "mixed": {"models": models, "strong": "c"}}
    (tmp_path / "pools.json").write_text(json.dumps({"one": pools, "two": pools}))
    files = write(TAKING_TURNS, "one.jsonl"), write(TAKING_TURNS[:1], "two.jsonl")
    averages = json.loads(evaluate(*files, "--json")[1])["averages"]
    assert [(a["pool"], a["mesh"]) for a in averages] == [("peers", 1), ("mixed", pytest.approx(5 / 6))]
    assert "Averages over the sets" in evaluate(*files)[1]


def test_files_as_people_save_them_score_the_same(write, evaluate, tmp_path):
    rows = [*TAKING_TURNS, row(a="4\u2028", b="4", c="4")]
    clean = evaluate(write(rows), "--json")
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in rows)
    (tmp_path / "set.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    assert evaluate("set.jsonl.gz", "--json") == clean


def test_names_are_never_taken_for_markup_or_escapes(write, evaluate):
    output = evaluate(write([row(**{"[bold]x\x1b[2J": "4"})]))[1]
    assert "[bold]x[2J" in output and "\x1b" not in output


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "set.jsonl holds no questions"),
        ([row(a="4"), "text"], "set.jsonl, line 2: Expected `object`"),
        ([{"gold": 1}], "line 1: give either `question` or `messages`"),
        ([row(gold=None, a="4")], "line 1: `gold`, the right answer, is missing"),
        ([{"messages": [{"role": "boss"}], "gold": 1}], "line 1: Invalid enum value 'boss'"),
        ([row(a="4") | {"id": "x"}] * 2, "line 2: the id 'x' is used twice"),
        ([row(a="4", b="4"), row(a="4")], "question 2 has no output of 'b'"),
        ([row(a="4"), row()], "either every question has outputs or none"),
        ([row(a={"content": "4", "seconds": -1})], "seconds"),
        ([row()], "no upstream is configured"),
    ],
)
def test_bad_input_is_named(write, evaluate, rows, message):
    status, output, errors = evaluate(write(rows))
    assert (status, output) == (2, "") and message in errors


@pytest.mark.parametrize(
    ("pools", "message"),
    [
        ({"other": {}}, "has no pools for the set 'set'"),
        ({"set": {"p": {"models": []}}}, "length >= 1"),
        ({"set": {"p": {"models": [{"name": "z"}]}}}, "no output of 'z'"),
        ({"set": {"p": {"models": [{"name": "a"}], "strong": "b"}}}, "the strong model 'b' is not among"),
    ],
)
def test_bad_pools_are_named(write, evaluate, pools, message):
    status, _, errors = evaluate(write(TAKING_TURNS), "--pools", write([pools], "mine.json"))
    assert status == 2 and message in errors


def test_unreadable_files_are_named(evaluate, tmp_path):
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(b"{}" * 99)[:-9])
    assert "cannot read cut.jsonl.gz" in evaluate("cut.jsonl.gz")[2]
    assert "cannot read gone.jsonl: No such file" in evaluate("gone.jsonl")[2]


def test_the_shipped_example_is_scored(evaluate):
    status, output, _ = evaluate(EXAMPLE)
    assert status == 0 and "24 questions" in output and "The mesh" in output


def test_a_version_1_recording_opens_whole(evaluate):
    """The file was written by version 1's own `eval`, and is never to be regenerated."""
    lines = [json.loads(line) for line in VERSION_1.read_text(encoding="utf-8").splitlines()]
    assert msgspec.json.decode(msgspec.json.encode(read_items(VERSION_1))) == lines
    pool = json.loads(evaluate(VERSION_1, "--json")[1])["pools"][0]
    assert [model["value"] for model in pool["models"].values()] == pytest.approx([1, 1 / 3, 1 / 3])
    assert (pool["strong"], accuracy(pool)) == ("x-70b", 1)


def test_a_gold_word_meets_the_field_that_is_voted_on(score, write, evaluate, tmp_path):
    replies = {name: {"content": f'{{"category": "{name}", "order": 5}}'} for name in ("returns", "billing")}
    rows = [{"question": "I want to return order 5.", "gold": "returns", "outputs": replies}]
    (tmp_path / "c.toml").write_text('[mesh]\nvote_on = "category"\n[meshes.typo]\nvote_on = "categroy"\n')
    pool = score(rows, "--config", "c.toml")
    assert [model["value"] for model in pool["models"].values()] == [1, 0]
    status, _, errors = evaluate(write(rows), "--config", "c.toml", "--mesh", "typo")
    assert status == 2 and "vote_on names 'categroy', which no reply has" in errors


def test_each_field_is_scored_and_a_merged_record_as_its_own_answer(score, tmp_path):
    def record(team, level, city):
        return json.dumps({"team": team, "level": level, "to": {"city": city}, "reasoning": f"Not {level}."})

    gold = {"team": "billing", "level": 2, "to": {"city": "Oslo"}}
    rows = [
        row(
            gold, a=record("sales", 2, "Oslo"), b=record("billing", 3, "Oslo"), c=record("billing", 2, "Rome")
        )
    ]
    pool = score(rows)
    scored = {path: field["accuracy"]["value"] for path, field in pool["fields"].items()}
    assert (accuracy(pool), scored) == (0, {"team": 0, "level": 1, "to.city": 1})
    assert pool["fields"]["level"]["models"] == {"a": 1, "b": 0, "c": 1}
    (tmp_path / "c.toml").write_text("[mesh]\nmerge_fields = true\n")
    assert accuracy(score(rows, "--config", "c.toml")) == 1


def test_recorded_tool_calls_are_voted_on_and_graded(score):
    parameters = {"properties": {"city": {"type": "string"}, "unit": {"default": "C"}}}
    tools = {"tools": [{"type": "function", "function": {"name": "weather", "parameters": parameters}}]}

    def call(**arguments):
        return {"tool_calls": [{"function": {"name": "weather", "arguments": json.dumps(arguments)}}]}

    gold = [{"name": "weather", "arguments": {"city": "Oslo"}}]
    pool = score(
        [
            row(gold, a=call(city="Rome"), b=call(city="Oslo"), c=call(city="Oslo", unit="C")) | tools,
            row([], a=call(city="Rome"), b="No tool fits.", c="I cannot count them.") | tools,
        ]
    )
    assert ([model["value"] for model in pool["models"].values()], accuracy(pool)) == ([0, 1, 1], 1)


def test_resamples_show_what_a_second_look_adds(score):
    again = {"content": "9", "resamples": [{"content": "4"}, {"content": "1"}]}
    pool = score(
        [row(**{"x-70b": again, "y-3b": "4", "z-3b": "5"}), row(**{"x-70b": "4", "y-3b": "4", "z-3b": "5"})]
    )
    look = pool["second_look"]
    assert (accuracy(pool), look["looks"], look["gain"]["value"], look["more_calls"]) == (0.5, 2, 0.5, 0.5)


def test_the_wrong_rows_are_listed(score, evaluate, tmp_path):
    pool = score(
        [row(a="4", b="4", c="5"), row(a="=5", b="=5", c="4") | {"id": "q2"}],
        "--wrong",
        "wrong.csv",
        note="wrong.csv",
    )
    [wrong] = csv.DictReader((tmp_path / "wrong.csv").open(encoding="utf-8-sig"))
    assert (pool["wrong"], wrong["id"], wrong["answer"], wrong["right_models"]) == (["q2"], "q2", "'=5", "c")
    assert "would overwrite set.jsonl" in evaluate("set.jsonl", "--wrong", "set.jsonl")[2]
