"""Who takes part in a turn: how many must vote, who is passed over, and who acts as the strong worker."""

from collections.abc import Mapping

from app.chat.reply import Failure, Fault
from app.pool.tiers import Lineup, Member


def quorum_of(workers: int, configured: int, *, critical: bool) -> int:
    return max(configured, 2, workers // 2 + 1) if critical else configured


def pass_over(
    lineup: Lineup, obstacles: Mapping[str, Failure], quorum: int, *, critical: bool
) -> tuple[dict[str, Failure], Member]:
    """The workers to skip, by name and with the reason, and the worker to treat as strong."""
    by_strength = lineup.by_strength
    faults = {worker: obstacle.fault for worker in by_strength if (obstacle := obstacles.get(worker.name))}
    strongest = strong = by_strength[0]
    if not critical and faults.get(strongest) not in (None, Fault.NO_ROOM):
        # The next big worker stands in, so that the small ones do not pre-empt it either.
        strong = next(
            (worker for worker in by_strength if not worker.small and worker not in faults), strongest
        )
    short_handed = len(by_strength) - len(faults) < quorum

    def needed(worker: Member) -> bool:
        """One that is only unhealthy is still tried when the turn could not do without it."""
        must_vote = critical and lineup.has_gap and worker is strongest
        return faults[worker] in (Fault.UNHEALTHY, Fault.HUNG) and (short_handed or must_vote)

    skipped = {worker.name: obstacles[worker.name] for worker in faults if not needed(worker)}
    return skipped, strong if strongest.name in skipped else strongest
