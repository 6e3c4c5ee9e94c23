"""The vote on each field of JSON replies, and the record that the fields' majorities make."""

from msgspec import Struct

from app.agreement import Agreement, Field, compare_fields, with_fields
from app.decision import ranking
from app.decision.attempt import Voter
from app.decision.groups import Relations
from app.decision.steps import Decision, Ship
from app.decision.turn import Turn


class FieldVote(Struct, frozen=True):
    values: list[list[Voter]]
    """The voters behind each value, most votes first."""
    agreements: dict[Voter, Agreement]
    """Of each voter with the value that ships."""


def fields_of(voter: Voter) -> dict[str, Field] | None:
    return voter.vote.answer.fields if voter.vote.answer else None


def field_of(voter: Voter, path: str) -> Field | None:
    return (fields_of(voter) or {}).get(path)


def field_votes(turn: Turn, ship: Ship) -> dict[str, FieldVote]:
    """Empty unless a JSON object ships. A reply without a field votes for leaving it out."""
    if fields_of(ship.voter) is None:
        return {}
    # A reply in words that gives the same answer as the record has no fields to dispute it with.
    backers = turn.tally.backers(ship.voter)
    voters = [voter for voter in turn.tally.voters if fields_of(voter) is not None or voter not in backers]
    paths = dict.fromkeys(path for voter in (ship.voter, *voters) for path in fields_of(voter) or ())
    shipped = (fields_of(ship.voter) or {}) | (ship.merged or {})
    return {path: _vote_on(path, voters, shipped.get(path)) for path in paths}


def _vote_on(path: str, voters: list[Voter], shipped: Field | None) -> FieldVote:
    given = {voter: field_of(voter, path) for voter in voters}
    relations = Relations[Voter](lambda a, b: _compare(given[a], given[b]), voters)
    values = sorted(relations.groups(lambda _: 1), key=len, reverse=True)
    owner = next(voter for voter in voters if given[voter] is shipped)
    backers = next(group for group in values if owner in group)

    def agreement(voter: Voter) -> Agreement:
        opposed = relations.between(voter, owner) is Agreement.DIFFERENT
        return Agreement.SAME if voter in backers else Agreement.DIFFERENT if opposed else Agreement.UNSURE

    return FieldVote(values, {voter: agreement(voter) for voter in voters})


def _compare(a: Field | None, b: Field | None) -> Agreement:
    if a is None or b is None:
        return Agreement.SAME if a is b else Agreement.DIFFERENT
    return compare_fields(a, b)


def merge(turn: Turn, ship: Ship) -> Ship:
    """Give each field its majority; a tie goes to `ship`. That stays if the record would break its schema."""
    if sum(fields_of(voter) is not None for voter in turn.tally.voters) < 2:
        return ship
    winners: dict[str, list[Voter]] = {}
    for path, vote in field_votes(turn, ship).items():
        records = [[voter for voter in group if fields_of(voter) is not None] for group in vote.values]
        winners[path] = max(records, key=lambda group: (len(group), ship.voter in group))
    if not winners:
        return ship
    # A field cannot be taken out of a reply, so only replies without the outvoted fields can be the base.
    left_out = [path for path, group in winners.items() if field_of(group[0], path) is None]
    bases = [
        voter
        for voter in turn.tally.voters
        if fields_of(voter) is not None and all(field_of(voter, path) is None for path in left_out)
    ]
    if not bases:
        return ship
    nearest = ranking.best(
        turn, lambda v: (sum(v in group for group in winners.values()), v is ship.voter), bases
    )
    outvoted = {path: field_of(group[0], path) for path, group in winners.items() if nearest not in group}
    merged = Ship(nearest, Decision.MERGED, merged={path: f for path, f in outvoted.items() if f is not None})
    output_format = turn.traits.output_format
    return merged if output_format is None or output_format.admit(merged_text(merged)) else ship


def merged_text(ship: Ship) -> str:
    return with_fields(
        ship.voter.reply.text, {path: field.value for path, field in (ship.merged or {}).items()}
    )


def missing_fields(turn: Turn) -> list[str]:
    """The names in `vote_on` that no reply has, where the replies are JSON objects."""
    records = [fields for voter in turn.tally.voters if (fields := fields_of(voter)) is not None]
    paths = {f".{path.lower()}." for fields in records for path in fields}
    names = turn.policy.vote_on if records else ()
    return [name for name in names if not any(f".{name.lower()}." in path for path in paths)]
