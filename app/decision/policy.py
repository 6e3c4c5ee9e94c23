"""How a mesh gathers and decides, and how far a request may change that."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from app.decision.strategies import STRATEGIES

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
# A day is far above any real wait, and keeps every deadline within what a timer can hold.
Seconds = Annotated[float, Field(ge=0, le=86_400)]


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    strategy: Annotated[str, AnyCase] = "arbiter"
    strong_patience: Seconds = 20
    first_answer_grace: Seconds = 3
    draft_patience: Seconds = 15
    worker_timeout: Annotated[Seconds, Field(gt=0)] = 180
    timeout: Annotated[Seconds, Field(gt=0)] = 600
    quorum: int = Field(default=1, ge=1)
    wait_for_all: bool = False
    dissent_threshold: float = Field(default=0.4, ge=0, le=1)
    safety_critical: bool = False
    review_timeout: Seconds = 0
    synthesis: Annotated[Literal["auto", "always", "never"], AnyCase] = "auto"
    tool_turns: Annotated[Literal["vote", "strong"], AnyCase] = "vote"
    vote_on: str | None = None

    @field_validator("strategy")
    @classmethod
    def _known_strategy(cls, name: str) -> str:
        if name not in STRATEGIES:
            raise ValueError(f"{name!r} is not one of {', '.join(STRATEGIES)}")
        return name

    def overridden(self, overrides: dict[str, Any]) -> "Policy":
        """This policy with a request's changes. Raises `ValueError` for one that a caller may not make."""
        if "workers" in overrides:
            raise ValueError("mesh.workers cannot be set by a request")
        asked = Policy.model_validate(self.model_dump(include=set(Policy.model_fields)) | overrides)
        for key in overrides:
            old, new = getattr(self, key), getattr(asked, key)
            if key in ("timeout", "worker_timeout") and new > old:
                raise ValueError(f"mesh.{key} cannot be raised above {old:g}")
            stricter = (key == "quorum" and new > old) or (key == "dissent_threshold" and new < old)
            if self.safety_critical and new != old and not stricter:
                raise ValueError(
                    f"mesh.{key} cannot be changed so: on a safety-critical mesh "
                    "a request can only raise quorum or lower dissent_threshold"
                )
        return asked
