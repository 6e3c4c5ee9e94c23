"""Who takes part in a turn: how many must vote, who is passed over, and who acts as the strong worker."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from app.chat.reply import UNFIT, Failure, Fault
from app.decision.seat import Seat

if TYPE_CHECKING:
    from app.decision.policy import Policy


def quorum_of(policy: "Policy", workers: int) -> int:
    return max(policy.quorum, 2, workers // 2 + 1) if policy.safety_critical else policy.quorum


def pass_over(
    by_strength: list[Seat], obstacles: Mapping[str, Failure], quorum: int, *, critical: bool, has_gap: bool
) -> tuple[dict[Seat, Failure], Seat]:
    """The workers to skip, and the one to treat as strong."""
    faults = {seat: obstacle.fault for seat in by_strength if (obstacle := obstacles.get(seat.name))}
    strongest = strong = by_strength[0]
    if not critical and faults.get(strongest) not in (None, Fault.BUSY, Fault.NO_ROOM):
        # The next big worker stands in, so that the small ones do not pre-empt it either.
        able = (seat for seat in by_strength if not seat.small and faults.get(seat) in (None, Fault.BUSY))
        strong = next(able, strongest)

    def queues(seat: Seat) -> bool:
        return faults[seat] is Fault.BUSY and (critical or seat is strong)

    blocked = [seat for seat in faults if not queues(seat)]
    short_handed = len(by_strength) - len(blocked) < quorum

    def needed(seat: Seat) -> bool:
        """One that is only unhealthy or busy is still tried when the turn could not do without it."""
        return faults[seat] not in UNFIT and (short_handed or (critical and has_gap and seat is strongest))

    skipped = {seat: obstacles[seat.name] for seat in blocked if not needed(seat)}
    return skipped, strong if strongest in skipped else strongest
