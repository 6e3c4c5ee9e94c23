"""The track record, and the ties that it breaks."""

from hypothesis import given
from hypothesis import strategies as st

from app.chat.reply import Reply
from app.decision import ranking
from app.decision.dissent import measure
from app.decision.events import Ended
from app.decision.policy import Policy
from app.decision.steps import Ask, Decision, Ship
from app.decision.turn import Turn
from app.decision.vote import Examiner
from app.pool.tiers import Candidate, line_up
from app.pool.track import NO_RECORD, TrackRecord


def heard(replies, record=None, question="How many cats are left of the 9?"):
    """A turn in which each worker has replied. The first is the largest."""
    lineup = line_up([Candidate(name, 9 - place) for place, name in enumerate(replies)])
    turn = Turn(lineup, Policy(), 0, track_record=record)
    examiner = Examiner(lambda: [{"role": "user", "content": question}], Policy())
    turn.apply(Ask(turn.unasked), 0)
    for attempt in turn.attempts:
        turn.apply(Ended(attempt, examiner.examine(Reply(replies[attempt.worker.name]))), 1)
    return turn


def winner(*arguments, **keywords):
    return ranking.leader(heard(*arguments, **keywords)).worker.name


def test_being_backed_raises_a_record_and_standing_alone_lowers_it():
    track = TrackRecord()
    track.learn({"a": True, "b": True, "c": False})
    assert track.scores["a"] == track.scores["b"] > NO_RECORD > track.scores["c"]


def test_a_turn_with_two_voters_teaches_nothing():
    track = TrackRecord()
    track.learn({"a": False, "b": False})
    assert track.scores == {}


def test_recent_turns_count_for_more():
    track = TrackRecord()
    for early in [True] * 300 + [False] * 280:
        track.learn({"was good": early, "is good": not early, "steady": True})
    assert track.scores["is good"] > track.scores["was good"]


def test_a_tie_goes_to_the_better_record_and_without_one_to_the_larger():
    replies = {"a": "1", "b": "2", "c": "3"}
    assert winner(replies) == "a"
    assert winner(replies, {"a": 0.6, "b": 0.4, "c": 0.7}) == "c"


@given(st.fixed_dictionaries(dict.fromkeys("abc", st.floats(0, 1))))
def test_no_record_overrides_a_majority_or_changes_dissent(record):
    turn = heard({"a": "1", "b": "2", "c": "Two."}, record)
    leader = ranking.leader(turn)
    assert leader.worker.name != "a"
    assert measure(turn, Ship(leader, Decision.CONSENSUS)).ratio == 0.5


def test_a_refusal_loses_a_tie_whatever_its_record():
    assert winner({"a": "I don't know.", "b": "4"}, {"a": 0.9, "b": 0.1}) == "b"


def test_a_guess_loses_a_tie_but_not_a_majority():
    working = "There are 9 cats at first. " * 10 + "Then 5 leave, and 9 - 5 = 4."
    reached, plucked = (f'{{"reasoning": "{working}", "answer": {number}}}' for number in (4, 7))
    assert winner({"a": plucked, "b": reached}) == "b"
    assert winner({"a": "2.67", "b": "4"}) == "b"
    assert winner({"a": "I'm not sure, but I think 3.", "b": "4"}) == "b"
    assert winner({"a": "4", "b": plucked, "c": "7"}) == "c"


def test_a_bare_answer_loses_a_tie_where_working_was_asked_for():
    replies = {"a": "3", "b": "Five of the cats leave, and 9 - 5 = 4. So 4 are left."}
    assert winner(replies) == "a"
    assert winner(replies, question="Think step by step. How many cats are left of the 9?") == "b"


def test_of_the_replies_that_give_the_winning_answer_valid_json_ships():
    assert winner({"a": "{'cats': 4,}", "b": '{"cats": 4}', "c": '{"cats": 5}'}) == "b"
    assert winner({"a": "{'cats': 4,}", "c": '{"cats": 5}'}) == "a"
