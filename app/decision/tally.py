"""Who agrees with whom, which answer leads, and how ties are broken."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from app.agreement import AGREEMENT_THRESHOLD
from app.decision.seat import Seat
from app.decision.vote import Vote
from app.pool.track import NO_RECORD

Weigh = Callable[[list[Seat]], float]
"""How much a group of workers counts for. `len` gives each one vote."""


@dataclass(slots=True, eq=False)
class _Camp:
    """The voters whose replies are the same to the letter, so that each pair of texts is compared once."""

    number: int
    vote: Vote
    seats: list[Seat] = field(default_factory=list)
    backers: list[Seat] = field(default_factory=list)
    similarity: list[float] = field(default_factory=list)
    """To each camp, by its number."""


class Tally:
    """Agreement is not transitive, so there are no fixed groups: each voter has its own backers."""

    def __init__(self, track_record: Mapping[str, float]) -> None:
        self.voters: list[Seat] = []
        """In order of arrival."""
        self._track_record = track_record
        self._camps: dict[Hashable, _Camp] = {}
        self._camp_of: dict[Seat, _Camp] = {}

    def add(self, seat: Seat) -> None:
        camp = self._camps.get(seat.vote.key) or self._found_camp(seat.vote)
        self.voters.append(seat)
        self._camp_of[seat] = camp
        camp.seats.append(seat)
        for other, similarity in zip(self._camps.values(), camp.similarity, strict=True):
            if similarity >= AGREEMENT_THRESHOLD:
                other.backers.append(seat)

    def _found_camp(self, vote: Vote) -> _Camp:
        camp = self._camps[vote.key] = _Camp(len(self._camps), vote)
        for other in self._camps.values():
            camp.similarity.append(similarity := vote.similarity(other.vote))
            if other is not camp:
                other.similarity.append(similarity)
            if similarity >= AGREEMENT_THRESHOLD:
                camp.backers += other.seats
        return camp

    def similarity(self, a: Seat, b: Seat) -> float:
        return self._camp_of[a].similarity[self._camp_of[b].number]

    def agree(self, a: Seat, b: Seat) -> bool:
        return self.similarity(a, b) >= AGREEMENT_THRESHOLD

    def backers(self, seat: Seat) -> list[Seat]:
        """The voters who give this seat's answer, the seat itself among them."""
        return self._camp_of[seat].backers

    def opponents(self, seat: Seat) -> list[Seat]:
        return [voter for voter in self.voters if not self.agree(seat, voter)]

    def margin(self, seat: Seat, weigh: Weigh = len) -> float:
        """How far this seat's answer is ahead of the best other one."""
        similarities = zip(self._camps.values(), self._camp_of[seat].similarity, strict=True)
        rivals = (weigh(camp.backers) for camp, alike in similarities if alike < AGREEMENT_THRESHOLD)
        return round(weigh(self.backers(seat)) - max(rivals, default=0), 9)

    def best(self, merit: Callable[[Seat], tuple[float, ...]], among: Iterable[Seat] | None = None) -> Seat:
        """The voter of greatest merit. A cut-off reply loses to any whole one, whatever its merit."""
        seats = list(self.voters if among is None else among)
        standing = {seat: (not seat.vote.reply.cut_off, merit(seat)) for seat in seats}
        winner = max(seats, key=lambda seat: (standing[seat], self._tie_break(seat)))
        if not (winner.vote.answer and winner.vote.answer.off_format):
            return winner
        # The answer is settled. Of the replies that give it, the caller is best served by one it can parse.
        tidy = (
            seat
            for seat in self.backers(winner)
            if standing.get(seat) == standing[winner] and seat.vote.answer and not seat.vote.answer.off_format
        )
        return max(tidy, key=self._tie_break, default=winner)

    def _tie_break(self, seat: Seat) -> tuple[bool, bool, float, int]:
        """An answer beats none, and a firm one a guess. Then the track record decides, then the size."""
        is_guess = seat.vote.answer is not None and seat.vote.answer.doubtful
        return (
            seat.vote.commits,
            not is_guess,
            self._track_record.get(seat.name, NO_RECORD),
            -seat.member.rank,
        )

    def leader(self) -> Seat:
        return self.best(lambda seat: (len(self.backers(seat)),))
