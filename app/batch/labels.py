"""`--labels`: one spelling for each answer, so that the column can be filtered and counted."""

from msgspec.structs import replace

from app.agreement import read_answer, read_conversation
from app.batch.outcome import Outcome
from app.errors import UserError


class Labels:
    def __init__(self, listed: str) -> None:
        self._by_lower_case = {name.lower(): name for name in map(str.strip, listed.split(",")) if name}
        if len(self._by_lower_case) < 2:
            raise UserError("--labels takes two or more, with commas between, as in positive,negative")
        names = list(self._by_lower_case.values())
        # The mesh finds the labels in these words too, so its workers' replies are compared by label.
        self.instruction = f"Reply with one of: {', '.join(names)}."
        self._question = read_conversation([{"role": "system", "content": self.instruction}], labels=names)

    def spell(self, outcome: Outcome) -> Outcome:
        """The answer as the label was typed. One that is not plainly a label stays whole, and is flagged."""
        if outcome.answer is None:
            return outcome
        find = self._by_lower_case.get
        label = find(outcome.answer.lower()) or find(
            read_answer(self._question, outcome.answer).short.lower()
        )
        return replace(outcome, answer=label) if label else replace(outcome, needs_review=True)
