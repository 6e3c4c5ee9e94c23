"""What holds for every pool, policy and order of arrival."""

from hypothesis import given, settings
from hypothesis import strategies as st

from app.chat.reply import Failure, Fault, Reply, ToolCall
from app.chat.tools.guard import open_toolbox
from app.decision.decide import decide
from app.decision.policy import Policy
from app.decision.report import report
from app.decision.seat import Status
from app.decision.steps import Fail, Review, Ship, Wait
from app.decision.strategies import STRATEGIES
from app.decision.turn import Traits, Turn
from app.decision.vote import Examiner
from app.pool.tiers import Candidate, line_up

TOOLBOX = open_toolbox(b'[{"function": {"name": "f"}}]', None)
times = st.sampled_from([0, 0.5, 1, 2, 4, 10, 19, 20, 21, 50, 1000])
outcomes = st.sampled_from(
    [
        *(Reply(text) for text in "11223"),
        Reply("1", finish_reason="length"),
        Reply(""),
        *(Reply(calls=(ToolCall("f", f'{{"n": {n}}}'),)) for n in "112"),
        Failure(Fault.UPSTREAM_ERROR),
    ]
)
obstacles = st.sampled_from(
    [None] * 8 + [Fault.BUSY, Fault.UNHEALTHY, Fault.HUNG, Fault.NO_TOOLS, Fault.NO_ROOM]
)
pools = st.lists(
    st.tuples(st.sampled_from([1, 8, 32, 70]), times, times, outcomes, obstacles), min_size=1, max_size=7
)
policies = st.builds(
    Policy,
    strategy=st.sampled_from(["arbiter"] * 4 + list(STRATEGIES)),
    strong_patience=st.sampled_from([20, 20, 0]),
    worker_timeout=st.sampled_from([15, 180]),
    timeout=st.sampled_from([5, 60, 600]),
    quorum=st.sampled_from([1, 1, 2, 3]),
    wait_for_all=st.sampled_from([False] * 4 + [True]),
    safety_critical=st.sampled_from([False] * 4 + [True]),
    tool_turns=st.sampled_from(["vote", "strong"]),
    synthesis=st.sampled_from(["auto", "auto", "always"]),
)
traits = st.builds(Traits, live=st.booleans(), after_tool_result=st.sampled_from([False] * 4 + [True]))
turns = given(pools, policies, traits)
thorough = settings(max_examples=600)


def play(pool, policy, traits):
    """Each worker starts to write some time after it is asked, and ends some time after that."""
    lineup = line_up([Candidate(str(index), size) for index, (size, *_) in enumerate(pool)])
    unfit = {str(index): Failure(worker[4]) for index, worker in enumerate(pool) if worker[4]}
    turn, examiner, now = (
        Turn(lineup, policy, 0, traits=traits, obstacles=unfit),
        Examiner("How many?", toolbox=TOOLBOX),
        0,
    )
    for _ in range(200):
        step = decide(turn, now)
        if isinstance(step, Ship | Review | Fail):
            turn.close(now)
            return turn, step, now
        if not isinstance(step, Wait):
            turn.take(step, now)
            continue
        assert now < step.until <= policy.timeout
        events = []
        for seat in turn.running:
            _, starts, lasts, *_ = pool[int(seat.name)]
            events.append((seat.asked_at + starts + lasts * seat.visible, seat))
        at, seat = min(events, key=lambda event: event[0])
        now = min(at, step.until)
        if at <= step.until and not seat.visible:
            seat.visible, seat.writing_since, seat.heard_at, seat.wrote_at = True, now, now, now
        elif at <= step.until:
            outcome = pool[int(seat.name)][3]
            turn.end(seat, examiner.examine(outcome) if isinstance(outcome, Reply) else outcome, now)
    raise AssertionError("the turn did not end")


@thorough
@turns
def test_every_turn_ends_by_its_deadline_with_each_worker_accounted_for_once(pool, policy, traits):
    turn, ending, now = play(pool, policy, traits)
    account = report("id", turn, ending, now)
    assert now <= policy.timeout
    assert [worker.name for worker in account.workers] == [str(index) for index in range(len(pool))]
    assert not {worker.status for worker in account.workers} & {Status.RUNNING, Status.UNASKED}
    assert account.agent_count == sum(worker.status is Status.ANSWERED for worker in account.workers)
    assert account.dissent_ratio is None or (0 <= account.dissent_ratio <= 1 and account.agent_count >= 2)
    if isinstance(ending, Ship):
        assert ending.seat.answered and account.agent_count >= turn.quorum
        assert turn.relayed in (None, ending.seat)


@thorough
@turns
def test_small_workers_never_beat_or_pre_empt_the_strong_one(pool, policy, traits):
    policy = policy.model_copy(update={"strategy": "arbiter", "strong_patience": 20, "synthesis": "never"})
    turn, ending, now = play(pool, policy, traits)
    if (
        turn.has_gap
        and isinstance(ending, Ship)
        and all(seat.small for seat in turn.tally.backers(ending.seat))
    ):
        assert not turn.strong.answered or turn.strong.vote.reply.cut_off
        unheld_call = ending.seat.vote.reply.calls and policy.tool_turns == "vote"
        assert turn.strong.status is not Status.CANCELLED or now >= 20 or unheld_call


@thorough
@turns
def test_a_cut_off_reply_never_beats_a_whole_one_unless_it_was_already_shown(pool, policy, traits):
    turn, ending, _ = play(pool, policy, traits)
    if isinstance(ending, Ship) and ending.seat.vote.reply.cut_off and not turn.relayed:
        assert all(seat.vote.reply.cut_off for seat in turn.tally.voters)


@thorough
@turns
def test_a_safety_critical_turn_ships_only_what_the_strong_worker_and_a_majority_voted_on(
    pool, policy, traits
):
    turn, ending, now = play(pool, policy.model_copy(update={"safety_critical": True}), traits)
    assert turn.relayed is None and turn.synthesis is None
    if isinstance(ending, Ship):
        account = report("id", turn, ending, now)
        assert account.complete and not account.needs_review
        assert account.agent_count > max(1, len(pool) / 2)
        assert not turn.has_gap or turn.by_strength[0].answered
