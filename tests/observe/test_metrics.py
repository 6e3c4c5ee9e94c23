import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Histogram

from app.observe import series
from tests.support.scripts import errors, says

PRICED = {"price": {"input": 1000, "output": 2000}}


def value(gateway, name, **labels):
    return gateway.gateway.metrics.registry.get_sample_value(f"meshgate_{name}_total", labels)


@pytest.mark.looptime
async def test_a_turn_that_lost_its_strong_worker_is_counted_as_degraded_and_flagged(start):
    gateway = await start({"big": errors(500), "s1": says("Canberra"), "s2": says("Canberra")})
    await gateway.ask()
    await gateway.ask(model="s1")
    assert value(gateway, "degraded", model="mesh") == value(gateway, "needs_review", model="mesh") == 1
    assert value(gateway, "agreement", model="mesh", settled_by="rules") == 1
    assert value(gateway, "degraded", model="s1") is None


@pytest.mark.looptime
async def test_every_call_is_counted_by_its_worker_and_the_costs_add_up_to_the_turns(start):
    scripts = {"big": says("Canberra"), "s1": says("Sydney"), "s2": says("Perth")}
    gateway = await start(scripts, workers=dict.fromkeys(scripts, PRICED))
    mesh = (await gateway.ask(mesh={"synthesis": "always"})).mesh
    assert [value(gateway, "worker_attempts", worker="big", purpose=p) for p in ("answer", "synthesis")] == [
        1,
        1,
    ]
    assert value(gateway, "worker_calls", worker="big", status="answered") == 2
    assert value(gateway, "worker_tokens", worker="big", kind="prompt") == 20
    costs = [value(gateway, "cost_dollars", model="mesh", worker=name, key="") for name in scripts]
    assert [*costs, mesh["cost"]] == pytest.approx([0.04, 0.02, 0.02, 0.08])


@given(st.lists(st.sampled_from([0, 0.1, 1]) | st.floats(0, 2), min_size=1))
def test_a_histogram_gives_the_samples_of_prometheuss_own(values):
    ours = series.Histogram("h", "", (0, 0.1, 1))
    theirs = Histogram("h", "", ["model"], buckets=(0, 0.1, 1), registry=CollectorRegistry())
    for each in values:
        ours.observe("mesh", each)
        theirs.labels("mesh").observe(each)
    ((mine,), (expected,)) = ours.collect(), theirs.collect()
    assert mine.samples == [sample for sample in expected.samples if sample.name != "h_created"]
