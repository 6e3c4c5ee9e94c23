from tests.support.fault_run import FaultRun


async def test_a_short_fault_run_ships_every_usable_answer_and_no_wrong_one_and_leaves_nothing_behind():
    run = FaultRun(seed=1)
    await run.run(turns=600, callers=50)
    assert run.violations == []
    assert run.outcomes["answered"] > 480 and run.outcomes["caller left"] > 10


async def test_the_fault_run_catches_wrong_arbitration():
    run = FaultRun(seed=1, huge_share=0, strategy="first_done")
    await run.run(turns=30, callers=30)
    assert run.outcomes["VIOLATION: the strong worker was pre-empted"] > 10
