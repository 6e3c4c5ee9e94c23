"""The judge settles what the rules cannot, and whatever it does, the turn ends on time and claims no more."""

import pytest

from tests.support.scripts import errors, hangs, says, writes

pytestmark = pytest.mark.looptime

ADVICE = [{"role": "user", "content": "My sourdough is dense. What should I change?"}]
A = "Give the dough more time to rise in a warm place, and bake once it has grown by about half."
B = "It sounds underproofed to me, so let it ferment for longer somewhere cosy before baking."
C = "Most likely fermentation was cut short; wait until the loaf looks puffy and jiggles."
AGREE, CONFLICT = says("AGREE", after=1), says("CONFLICT", after=1)


@pytest.fixture
def ask(start):
    async def ask(judge, scripts=None, stream=False, **mesh):
        scripts = scripts or {"s1": says(A, 1), "s2": says(B, 1), "s3": says(C, 1)}
        gateway = await start(
            scripts | {"judge": judge}, mesh={"judge": "judge", "workers": list(scripts)} | mesh
        )
        answer = await gateway.ask(messages=ADVICE, stream=stream)
        return answer, gateway.upstream.asked_of("judge")

    return ask


def settled(answer):
    mesh = answer.mesh
    return mesh["agreement"], mesh["dissent_ratio"], mesh["needs_review"], mesh["complete"]


def by_pair(conflicts):
    """A judge that tells only these pairs apart."""

    def script(body):
        shown = str(body["messages"][-1])
        return CONFLICT if any(a in shown and b in shown for a, b in conflicts) else AGREE

    return script


async def test_every_two_backers_are_compared_and_the_judges_tokens_count(ask):
    answer, asked = await ask(AGREE)
    assert settled(answer) == ("judge", 0, False, True)
    assert (len(asked), answer.mesh["total_tokens"], answer.mesh["judge"]) == (3, 90, "judge")
    assert not any(name in str(each.body["messages"]) for each in asked for name in ("s1", "s2", "s3"))


async def test_two_that_agree_with_each_other_displace_the_first_choice(ask):
    answer, _ = await ask(by_pair([(A, B), (A, C)]))
    assert (answer.text in (B, C), answer.mesh["decision"]) == (True, "consensus")
    assert settled(answer) == ("judge", 0.5, True, True)


@pytest.mark.parametrize(
    ("judge", "took"),
    [
        (hangs(), 6),
        (errors(500, after=1), 2),
        (says("Well, it depends on how one looks at it.", 1), 3),
        (says("AGREE or CONFLICT", 1), 3),
    ],
)
async def test_a_judge_that_hangs_fails_or_rambles_leaves_the_pairs_unsure(ask, judge, took):
    answer, _ = await ask(judge)
    assert settled(answer) == ("unsure", None, True, False)
    assert sorted(str(worker["agrees"]) for worker in answer.mesh["workers"]) == ["None", "None", "True"]
    assert (answer.status, answer.took) == (200, took)


async def test_a_judge_that_contradicts_itself_makes_no_backer(ask):
    answer, _ = await ask(by_pair([(B, C)]))
    assert [worker["agrees"] for worker in answer.mesh["workers"]].count(True) == 1
    assert (answer.mesh["agreement"], answer.mesh["needs_review"]) == ("unsure", True)


async def test_plain_answers_cost_no_judge_call(ask):
    answer, asked = await ask(AGREE, {"s1": says("4"), "s2": says("4."), "s3": says("5")}, wait_for_all=True)
    assert (settled(answer), asked, answer.mesh["judge"]) == (("rules", 0.5, True, True), [], None)


@pytest.mark.parametrize(("judge", "dissent"), [(AGREE, 0), (CONFLICT, 1)])
async def test_50_workers_cost_fewer_than_50_calls(ask, judge, dissent):
    words = [f"{a}{b}" for a in ("ba", "ko", "mi", "su", "te") for b in "bdfglmnprt"]
    answer, asked = await ask(judge, {f"s{w}": says(f"{A} Bakers call it {w}ling.") for w in words})
    assert (len(asked) < 50, answer.mesh["dissent_ratio"]) == (True, dissent)


async def test_small_workers_are_not_compared_with_each_other_when_the_strong_one_wins(ask):
    answer, asked = await ask(CONFLICT, {"big": says(A, 1), "s1": says(B, 1), "s2": says(C, 1)})
    assert (answer.text, answer.mesh["dissent_ratio"], len(asked)) == (A, 1, 2)


async def test_the_judge_delays_only_the_end_of_a_live_stream(ask):
    answer, _ = await ask(hangs(), {"big": writes(A, 1, 2), "s1": says(B)}, stream=True)
    assert ([at for at, _ in answer.deltas("content")], answer.took) == ([1, 2], 7)


@pytest.mark.parametrize(
    ("judge", "status", "took"), [(says("AGREE", 30), 200, 61), (hangs(), 422, 181), (errors(500), 422, 1)]
)
async def test_a_safety_critical_turn_waits_for_the_judge_and_never_ships_unsure(ask, judge, status, took):
    answer, _ = await ask(judge, safety_critical=True)
    assert (answer.status, answer.took) == (status, took)


@pytest.mark.parametrize(
    ("judge", "big"), [(AGREE, "skipped"), (CONFLICT, "answered"), (hangs(), "answered")]
)
async def test_only_a_settled_agreement_spares_the_strong_worker_in_a_cascade(ask, judge, big):
    answer, _ = await ask(judge, {"big": says(C), "s1": says(A), "s2": says(B)}, strategy="cascade")
    assert answer.statuses["big"] == big


async def test_unsure_votes_end_nothing_early(ask):
    answer, _ = await ask(errors(500), {"s1": says(A), "s2": says(B), "s3": says(C, 2)})
    assert (answer.took, answer.mesh["agent_count"]) == (2, 3)


@pytest.mark.parametrize(
    ("sizes", "judge"), [((70, 8, 14, 3), "m1"), ((1, 4, 3), "m1"), ((1, 2), None), ((70, 1), "m0")]
)
async def test_auto_takes_the_smallest_ample_worker_or_else_the_largest_fit_one(start, sizes, judge):
    scripts = {f"m{index}": says((A, B)[index % 2]) for index in range(len(sizes))}
    gateway = await start(
        scripts, workers={name: {"params_b": b} for name, b in zip(scripts, sizes, strict=True)}
    )
    assert (await gateway.ask(messages=ADVICE, mesh={"wait_for_all": True})).mesh["judge"] == judge


async def test_a_worker_that_is_stuck_in_this_turn_is_not_made_its_judge(start):
    gateway = await start({"big": hangs(), "s1": says(A), "s2": says(B)})
    answer = await gateway.ask(messages=ADVICE)
    assert (answer.mesh["judge"] in ("s1", "s2"), answer.took) == (True, 20)


async def test_a_request_cannot_choose_the_judge(start):
    answer = await (await start({"s1": says("4")})).ask(mesh={"judge": "off"})
    assert (answer.status, answer.error["message"]) == (400, "mesh.judge cannot be set by a request")
