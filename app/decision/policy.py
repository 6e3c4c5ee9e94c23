"""How a mesh gathers and decides, and how far a request may change that."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, field_validator

STRATEGY_NAMES = ("arbiter", "consensus", "confidence", "weighted", "first_done", "cascade")
# Each second look is a whole further reply from the dearest worker, so a caller may ask for only a few.
MAX_REQUESTED_SECOND_LOOKS = 4

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
# A day is far above any real wait, and keeps every deadline within what a timer can hold.
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
OneOrSeveral = BeforeValidator(lambda value: (value,) if value and isinstance(value, str) else value or ())
Names = Annotated[tuple[Name, ...], Field(max_length=256), OneOrSeveral]


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    strategy: Annotated[str, AnyCase] = "arbiter"
    strong_patience: Seconds = 20
    strong_limit: Seconds = 120
    first_answer_grace: Seconds = 3
    draft_patience: Seconds = 15
    worker_timeout: Annotated[Seconds, Field(gt=0)] = 180
    timeout: Annotated[Seconds, Field(gt=0)] = 600
    quorum: int = Field(default=1, ge=1)
    wait_for_all: bool = False
    dissent_threshold: float = Field(default=0.4, ge=0, le=1)
    max_error: float | None = Field(default=None, ge=0, le=1)
    safety_critical: bool = False
    review_timeout: Seconds = 0
    notice: bool = False
    judge: Name = "auto"
    judge_patience: Seconds = 5
    labels: Names = ()
    vote_on: Names = ()
    merge_fields: bool = False
    second_look: int = Field(default=0, ge=0, le=16)
    synthesis: Annotated[Literal["auto", "always", "never"], AnyCase] = "auto"
    tool_turns: Annotated[Literal["vote", "strong"], AnyCase] = "vote"
    after_tools: Annotated[Literal["reducer", "mesh"], AnyCase] = "reducer"
    ignore_arguments: Names = ()

    @field_validator("strategy")
    @classmethod
    def _known_strategy(cls, name: str) -> str:
        if name not in STRATEGY_NAMES:
            raise ValueError(f"{name!r} is not one of {', '.join(STRATEGY_NAMES)}")
        return name

    @property
    def uses_reducer(self) -> bool:
        """After a tool result the strongest worker answers alone."""
        return self.after_tools == "reducer" and not self.safety_critical

    @property
    def longest_patience(self) -> float:
        """How long a further call may be silent, when an answer that could ship is already in hand."""
        return max(self.strong_patience, self.draft_patience) or self.worker_timeout

    def overridden(self, overrides: dict[str, Any]) -> "Policy":
        """This policy with a request's changes. Raises `ValueError` for one that a caller may not make."""
        for key in overrides.keys() & {"workers", "judge"}:
            raise ValueError(f"mesh.{key} cannot be set by a request")
        asked = Policy.model_validate(self.model_dump(include=set(Policy.model_fields)) | overrides)
        ceilings = {
            "timeout": self.timeout,
            "worker_timeout": self.worker_timeout,
            "second_look": max(self.second_look, MAX_REQUESTED_SECOND_LOOKS),
        }
        for key in overrides:
            old, new = getattr(self, key), getattr(asked, key)
            if key in ceilings and new > ceilings[key]:
                raise ValueError(f"mesh.{key} cannot be raised above {ceilings[key]:g}")
            if self.safety_critical and new != old and not _is_stricter(key, old, new):
                raise ValueError(
                    f"mesh.{key} cannot be changed so: on a safety-critical mesh "
                    "a request can only raise quorum, or lower dissent_threshold or max_error"
                )
        return asked


def _is_stricter(key: str, old: float | None, new: float | None) -> bool:
    if key not in ("quorum", "dissent_threshold", "max_error") or new is None:
        return False
    return old is None or (new > old if key == "quorum" else new < old)
