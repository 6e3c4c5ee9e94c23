"""What holds for every pool, policy and order of arrival."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from app.agreement import Agreement
from app.chat.reply import Failure, Fault, Reply, ToolCall
from app.chat.tools.guard import open_toolbox
from app.decision.attempt import Purpose, Status
from app.decision.policy import STRATEGY_NAMES, Policy
from app.decision.report import report
from app.decision.steps import Ship
from app.decision.strategies import STRATEGIES
from app.decision.turn import Traits, Turn
from app.decision.vote import Examiner
from app.evaluation.simulation import Performance, simulate
from app.pool.tiers import Candidate, line_up
from app.pool.trust import NO_TRUST

TOOLBOX = open_toolbox(b'[{"function": {"name": "f"}}]', None)
times = st.sampled_from([0, 0.5, 1, 2, 4, 10, 19, 20, 21, 50, 1000])
# No rule can tell whether two of these say the same.
ESSAYS = [
    f"Opinions differ on this. {view} seems wise, though much depends on the weather. " * 9
    for view in ("Waiting", "Leaving", "Asking")
]
outcomes = st.sampled_from(
    [
        *(Reply(text) for text in "11223"),
        Reply("1", finish_reason="length"),
        Reply(""),
        *map(Reply, ESSAYS),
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
    second_look=st.sampled_from([0, 0, 0, 2]),
    strong_limit=st.sampled_from([20, 120]),
)
traits = st.builds(
    Traits,
    offers_tools=st.just(True),
    live=st.booleans(),
    after_tool_result=st.sampled_from([False] * 4 + [True]),
)
verdicts = st.lists(
    st.tuples(st.sampled_from([*Agreement, Agreement.SAME, Failure(Fault.UPSTREAM_ERROR)]), times), max_size=4
)
turns = given(pools, policies, traits, verdicts)
thorough = settings(max_examples=500)


def play(pool, policy, traits, verdicts, trust=NO_TRUST):
    """Each worker starts to write some time after it is asked, and ends some time after that."""
    lineup = line_up([Candidate(str(index), size) for index, (size, *_) in enumerate(pool)])
    unfit = {str(index): Failure(worker[4]) for index, worker in enumerate(pool) if worker[4]}
    judges = line_up([Candidate("judge", 8)]).members if verdicts else ()
    turn = Turn(lineup, policy, 0, traits=traits, obstacles=unfit, trust=trust, judges=judges)
    examiner = Examiner(lambda: [{"role": "user", "content": "How many?"}], policy, TOOLBOX)

    def perform(attempt):
        if attempt.purpose is Purpose.JUDGE:
            verdict, seconds = verdicts[turn.attempts.index(attempt) % len(verdicts)]
            return Performance(verdict, seconds, seconds)
        _, starts, lasts, outcome, _ = pool[int(attempt.worker.name)]
        outcome = examiner.examine(outcome) if isinstance(outcome, Reply) else outcome
        return Performance(outcome, starts, starts + lasts)

    ending, now = simulate(turn, perform)
    ship = ending if isinstance(ending, Ship) else None
    return turn, ship, report("id", turn, ship, now)


def test_the_policy_names_every_strategy():
    assert tuple(STRATEGIES) == STRATEGY_NAMES


@thorough
@turns
def test_every_turn_ends_by_its_deadline_with_each_worker_accounted_for_once(pool, policy, traits, verdicts):
    turn, ship, account = play(pool, policy, traits, verdicts)
    assert account.latency_ms <= policy.timeout * 1000
    assert [worker.name for worker in account.workers] == [str(index) for index in range(len(pool))]
    assert not any(attempt.running for attempt in turn.attempts)
    assert account.agent_count == sum(worker.status is Status.ANSWERED for worker in account.workers)
    assert account.dissent_ratio is None or (0 <= account.dissent_ratio <= 1 and len(turn.tally.voters) >= 2)
    assert account.second_looks <= policy.second_look
    if ship:
        assert ship.voter.attempt.status is Status.ANSWERED and account.agent_count >= turn.quorum
        assert turn.relayed in (None, ship.voter.attempt)


@thorough
@turns
def test_small_workers_never_beat_or_pre_empt_the_strong_one(pool, policy, traits, verdicts):
    policy = policy.model_copy(update={"strategy": "arbiter", "strong_patience": 20, "synthesis": "never"})
    turn, ship, account = play(pool, policy, traits, verdicts)
    if turn.has_gap and ship and all(voter.worker.small for voter in turn.tally.backers(ship.voter)):
        assert all(voter.reply.cut_off for voter in turn.samples_of(turn.strong))
        if ship.voter.reply.calls and policy.tool_turns == "vote" and not turn.reducing:
            return
        strong = turn.first_attempts.get(turn.strong.name)
        if strong and strong.status is Status.CANCELLED:
            assert strong.silent_s >= 20 or strong.ended_at >= policy.strong_limit
        assert account.degraded and account.needs_review


@thorough
@turns
def test_a_reply_that_a_big_worker_backs_is_not_degraded(pool, policy, traits, verdicts):
    _, _, account = play(pool, policy, traits, verdicts)
    assert not (account.degraded and any(w.tier == "big" and w.agrees for w in account.workers))


@thorough
@turns
def test_the_winner_does_not_depend_on_streaming(pool, policy, traits, verdicts):
    """Wherever the relayed reply ends whole. Only a relay may outlast `strong_limit`."""
    policy = policy.model_copy(update={"strong_limit": policy.timeout, "synthesis": "never"})
    _, ship, streamed = play(pool, policy, structs.replace(traits, live=True), verdicts)
    if ship and not ship.voter.reply.cut_off:
        assert play(pool, policy, structs.replace(traits, live=False), verdicts)[2].winner == streamed.winner


@thorough
@turns
def test_a_cut_off_reply_never_beats_a_whole_one_unless_it_was_already_shown(pool, policy, traits, verdicts):
    turn, ship, _ = play(pool, policy, traits, verdicts)
    if ship and ship.voter.reply.cut_off and not turn.relayed:
        assert all(voter.reply.cut_off for voter in turn.tally.voters)


@thorough
@turns
def test_every_two_backers_were_found_the_same_and_the_judge_overrides_no_rule(
    pool, policy, traits, verdicts
):
    turn, _, _ = play(pool, policy, traits, verdicts)
    for attempt in turn.attempts_for(Purpose.JUDGE):
        assert attempt.pair[0].compare(attempt.pair[1]) is Agreement.UNSURE
    for group in turn.tally.groups:
        for a, b in itertools.combinations(group, 2):
            verdict = turn.tally.verdicts.get(frozenset((a.vote.key, b.vote.key)))
            by_rules = a.vote.compare(b.vote)
            assert by_rules is Agreement.SAME or (
                by_rules is Agreement.UNSURE and verdict is not Agreement.DIFFERENT
            )
            assert by_rules is Agreement.SAME or Agreement.SAME in turn.tally.verdicts.values()


@thorough
@turns
def test_a_safety_critical_turn_ships_only_what_the_strong_worker_and_a_majority_voted_on(
    pool, policy, traits, verdicts
):
    turn, ship, account = play(pool, policy.model_copy(update={"safety_critical": True}), traits, verdicts)
    assert turn.relayed is None and turn.best_draft is None
    if ship:
        assert not account.needs_review and not account.degraded
        assert account.agent_count > max(1, len(pool) / 2)
        assert not turn.has_gap or turn.samples_of(turn.by_strength[0])
        if ship.mean is None:
            assert len(turn.tally.backers(ship.voter)) > account.agent_count / 2
