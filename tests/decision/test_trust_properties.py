"""What holds under any learnt weights."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from app.decision.attempt import Status
from app.pool.trust import Ballot, Label, WorkerTrust
from app.pool.trust_fit import learn
from tests.decision.test_turn_properties import play, policies, pools, traits, verdicts

NAMES = [str(index) for index in range(7)]
FITTED = learn(
    [Label(Ballot((tuple(NAMES[: n % 7 + 1]), ("6",)), 0), tuple(NAMES[n % 3 :])) for n in range(60)],
    dict.fromkeys(NAMES, ""),
)


def trust_of(weights, labels):
    workers = {name: WorkerTrust(labels, 0, weight) for name, weight in zip(NAMES, weights, strict=True)}
    return structs.replace(FITTED, workers=workers, weights=dict(zip(NAMES, weights, strict=True)))


trusts = st.builds(
    trust_of,
    st.lists(st.sampled_from([0.05, 0.5, 1, 1.5, 3, 8]), min_size=7, max_size=7),
    st.sampled_from([20, 2000]),
)
turns = given(pools, policies, traits, verdicts, trusts)
thorough = settings(max_examples=400)


def changed(policy, **changes):
    return policy.model_copy(update={"synthesis": "never"} | changes)


@thorough
@turns
def test_the_winner_does_not_depend_on_streaming(pool, policy, traits, verdicts, trust):
    policy = changed(policy, strong_limit=policy.timeout)
    turn, ship, streamed = play(pool, policy, structs.replace(traits, live=True), verdicts, trust)
    assert streamed.latency_ms <= policy.timeout * 1000
    if ship and not ship.voter.reply.cut_off:
        assert turn.relayed in (None, ship.voter.attempt)
        unstreamed = play(pool, policy, structs.replace(traits, live=False), verdicts, trust)[2]
        assert unstreamed.winner == streamed.winner


@thorough
@given(pools, traits, trusts, st.sampled_from(["arbiter", "consensus"]), policies)
def test_an_early_exit_ships_the_answer_that_hearing_everyone_would(pool, traits, trust, strategy, policy):
    """With no grace or patience to run out, only being unbeatable ends a vote."""
    forever = dict.fromkeys(("first_answer_grace", "strong_patience", "worker_timeout", "timeout"), 9000)
    policy = changed(policy, strategy=strategy, second_look=0, safety_critical=False, **forever)
    pool = [(*worker[:4], None) for worker in pool]
    traits = structs.replace(traits, live=False, after_tool_result=False)
    _, early, _ = play(pool, changed(policy, wait_for_all=False), traits, [], trust)
    turn, heard, _ = play(pool, changed(policy, wait_for_all=True), traits, [], trust)
    if early:
        assert early.voter.worker.name in {voter.worker.name for voter in turn.tally.backers(heard.voter)}


@thorough
@turns
def test_small_workers_never_pre_empt_a_strong_one_that_is_at_work(pool, policy, traits, verdicts, trust):
    policy = changed(policy, strategy="arbiter", strong_patience=20, tool_turns="strong")
    turn, ship, account = play(pool, policy, traits, verdicts, trust)
    strong = turn.first_attempts.get(turn.strong.name)
    is_small = ship and all(voter.worker.small for voter in turn.tally.backers(ship.voter))
    if turn.has_gap and is_small and strong and strong.status is Status.CANCELLED:
        assert strong.silent_s >= 20 or strong.ended_at >= policy.strong_limit
        assert account.degraded and account.needs_review


@thorough
@turns
def test_learning_changes_nobodys_agreement(pool, policy, traits, verdicts, trust):
    policy = changed(policy, wait_for_all=True, second_look=0)
    plain, taught = play(pool, policy, traits, [])[2], play(pool, policy, traits, [], trust)[2]
    if plain.winner == taught.winner:
        assert plain.dissent_ratio == taught.dissent_ratio
        assert [each.agrees for each in plain.workers] == [each.agrees for each in taught.workers]


@thorough
@given(pools, policies, traits, verdicts, trusts, st.sampled_from([None, 0.01, 0.3, 1]))
def test_a_safety_critical_turn_ships_nothing_that_it_would_hold_unlearnt(
    pool, policy, traits, verdicts, trust, max_error
):
    policy = changed(policy, safety_critical=True, max_error=max_error)
    _, ship, taught = play(pool, policy, traits, verdicts, trust)
    if ship:
        assert play(pool, policy, traits, verdicts)[2].winner == taught.winner
        assert not taught.needs_review
