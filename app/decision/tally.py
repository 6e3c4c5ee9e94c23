"""Who agrees with whom, by the rules and then by the judge."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from app.agreement import Agreement
from app.decision.attempt import Voter
from app.decision.groups import Relations
from app.decision.vote import LIKELY, Vote

# Five replies make ten pairs. Beyond that, judging every pair would cost more than the turn itself, so two
# replies that the judge matched with the same third count as matched, unless a rule tells them apart.
MAX_FULLY_JUDGED = 5


@dataclass(slots=True, eq=False)
class _Text:
    """The voters whose replies are the same to the letter, so that each pair of texts is compared once."""

    vote: Vote
    voters: list[Voter] = field(default_factory=list)


Group = tuple[_Text, ...]
"""Texts that all give one answer."""


@dataclass(slots=True)
class _Grouping:
    by_rules: list[Group]
    group_of: dict[Hashable, Group]
    """By a vote's key, with the judge's verdicts taken in."""
    backers: dict[Group, list[Voter]]


class Tally:
    def __init__(self) -> None:
        self.voters: list[Voter] = []
        """In order of arrival."""
        self.verdicts: dict[frozenset[Hashable], Agreement] = {}
        """What the judge said, by the keys of the two votes."""
        self._guesses: dict[frozenset[Hashable], bool] = {}
        self._texts: dict[Hashable, _Text] = {}
        self._rules: Relations[_Text] = Relations(_by_rules)
        self._grouping: _Grouping | None = None

    def add(self, voter: Voter) -> None:
        if (text := self._texts.get(voter.vote.key)) is None:
            text = self._texts[voter.vote.key] = _Text(voter.vote)
            self._rules.add(text)
        text.voters.append(voter)
        self.voters.append(voter)
        self._grouping = None

    def add_verdict(self, pair: tuple[Vote, Vote], verdict: Agreement) -> None:
        self.verdicts[keys_of(pair)] = verdict
        self._grouping = None

    def _regroup(self) -> _Grouping:
        """Done when the groups are next read, since several replies can arrive between two decisions."""
        groups = by_rules = list(map(tuple, self._rules.groups(lambda text: len(text.voters))))
        if self.verdicts:
            joined = self._judged(groups).groups(lambda group: len(_voters(group)))
            groups = [sum(parts, ()) for parts in joined]
        group_of = {text.vote.key: group for group in groups for text in group}
        self._grouping = _Grouping(by_rules, group_of, {group: _voters(group) for group in groups})
        return self._grouping

    @property
    def _by_rules(self) -> list[Group]:
        return (self._grouping or self._regroup()).by_rules

    def _judged(self, groups: list[Group]) -> Relations[Group]:
        judged = Relations(self._between, groups)
        if len(groups) <= MAX_FULLY_JUDGED:
            return judged

        def through_a_third(a: Group, b: Group) -> Agreement:
            linked = b not in judged.different[a] and not judged.same[a].isdisjoint(judged.same[b])
            return Agreement.SAME if linked else judged.between(a, b)

        return Relations(through_a_third, groups)

    def _between(self, ours: Group, theirs: Group) -> Agreement:
        """Different if any two of their texts are. The same only if the judge said so."""
        if any(not self._rules.different[text].isdisjoint(theirs) for text in ours):
            return Agreement.DIFFERENT
        if not self.verdicts:
            return Agreement.UNSURE
        said = {self.verdicts.get(keys_of((a.vote, b.vote))) for a in ours for b in theirs}
        return next(
            (each for each in (Agreement.DIFFERENT, Agreement.SAME) if each in said), Agreement.UNSURE
        )

    @property
    def groups(self) -> list[list[Voter]]:
        """The voters behind each distinct answer."""
        return list((self._grouping or self._regroup()).backers.values())

    def backers(self, voter: Voter) -> list[Voter]:
        """The voters who give this voter's answer, itself among them. They all agree with each other."""
        grouping = self._grouping or self._regroup()
        return grouping.backers[grouping.group_of[voter.vote.key]]

    def others(self, voter: Voter) -> list[Voter]:
        """The voters who oppose this answer, or may do."""
        group_of = (self._grouping or self._regroup()).group_of
        return [other for other in self.voters if group_of[other.vote.key] is not group_of[voter.vote.key]]

    def agreement(self, a: Voter, b: Voter) -> Agreement:
        group_of = (self._grouping or self._regroup()).group_of
        ours, theirs = group_of[a.vote.key], group_of[b.vote.key]
        if ours is theirs:
            return Agreement.SAME
        # Two that match and are yet kept apart: one of them is too vague to count on either side.
        vague = self._texts[b.vote.key] in self._rules.same[self._texts[a.vote.key]]
        opposed = not vague and self._between(ours, theirs) is Agreement.DIFFERENT
        return Agreement.DIFFERENT if opposed else Agreement.UNSURE

    @property
    def has_unsure(self) -> bool:
        """Whether the rules left any two replies unsettled."""
        rules = self._rules
        return any(
            len(rules.same[text]) + len(rules.different[text]) < len(rules.same) - 1 for text in rules.same
        )

    def likely_agree(self, a: Voter, b: Voter) -> bool:
        """They are unsure, and the rules' best guess is that they agree."""
        if self.agreement(a, b) is not Agreement.UNSURE:
            return False
        pair = keys_of((a.vote, b.vote))
        if pair not in self._guesses:
            self._guesses[pair] = a.vote.likeness(b.vote) >= LIKELY
        return self._guesses[pair]

    def possible_backers(self, voter: Voter, among: Iterable[Voter]) -> list[Voter]:
        """Those of `among` who back this answer, or might if all were known."""
        return [other for other in among if self.agreement(voter, other) is not Agreement.DIFFERENT]

    def unsettled(self, voter: Voter, among: Iterable[Voter]) -> list[tuple[Vote, Vote]]:
        """The pairs that the judge would have to see to place each of `among` for or against this voter."""
        ours = self._rules_group_of(voter)
        texts = {self._texts[other.vote.key] for other in among}
        theirs = (group for group in self._by_rules if group is not ours and not texts.isdisjoint(group))
        return [pair for group in theirs if (pair := self._pair_to_judge(ours, group))]

    def unchecked_backers(self, voter: Voter) -> list[tuple[Vote, Vote]]:
        """The judge matched these with this voter, and has yet to compare them with each other."""
        if not self.verdicts or len(self._by_rules) > MAX_FULLY_JUDGED:
            return []
        ours = self._rules_group_of(voter)
        matched = [group for group in self._by_rules if self._between(ours, group) is Agreement.SAME]
        pairs = (self._pair_to_judge(a, b) for index, a in enumerate(matched) for b in matched[:index])
        return list(filter(None, pairs))

    def _rules_group_of(self, voter: Voter) -> Group:
        return next(group for group in self._by_rules if self._texts[voter.vote.key] in group)

    def _pair_to_judge(self, ours: Group, theirs: Group) -> tuple[Vote, Vote] | None:
        """The most specific two whole replies that no rule has settled, unless the judge had these groups."""
        pairs = [(a.vote, b.vote) for a in ours for b in theirs if b not in self._rules.same[a]]
        pairs = [(a, b) for a, b in pairs if not (a.reply.cut_off or b.reply.cut_off)]
        if self._between(ours, theirs) is not Agreement.UNSURE or any(
            keys_of(pair) in self.verdicts for pair in pairs
        ):
            return None
        return max(pairs, key=lambda pair: (pair[0].fitness, pair[1].fitness), default=None)


def keys_of(pair: tuple[Vote, Vote]) -> frozenset[Hashable]:
    return frozenset((pair[0].key, pair[1].key))


def _by_rules(a: _Text, b: _Text) -> Agreement:
    return a.vote.compare(b.vote)


def _voters(group: Group) -> list[Voter]:
    return [voter for text in group for voter in text.voters]
