from tests.support.fault_run import FaultRun


async def test_a_short_fault_run_ships_every_usable_answer_and_no_wrong_one_and_leaves_nothing_behind():
    run = FaultRun(seed=1)
    await run.run(turns=600, callers=50)
    assert run.violations == []
    assert run.outcomes["answered"] > 480 and run.outcomes["caller left"] > 10
