"""One model at one server, and what is known about it."""

from app.chat.reply import Failure, Fault
from app.chat.request import Request
from app.config.upstream import Upstream
from app.cost.tariff import Tariff
from app.pool.health import Health
from app.pool.tiers import Candidate, assumed_size, stated_size
from app.upstream.endpoint import Endpoint
from app.upstream.errors import UpstreamError
from app.upstream.facts import Facts
from app.upstream.lessons import Lessons
from app.upstream.load import Load
from app.upstream.memory import CallMemory
from app.upstream.openings import OpeningsByKind
from app.upstream.quirks import known_quirks


def worker_id(settings: Upstream, model: str) -> str:
    """The same for as long as the worker's entry in the config is, wherever in the file that stands."""
    return f"{model} {settings.model_dump_json()}"


class Worker:
    def __init__(self, settings: Upstream, model: str) -> None:
        self.id = worker_id(settings, model)
        self.settings = settings
        self.model = model
        self.name = settings.name or model
        self.endpoint = Endpoint(settings)
        self.tariff = Tariff(settings, model)
        self.facts = Facts()
        self.quirks = known_quirks("", self.endpoint.base.host, model)
        self.lessons = Lessons()
        self.health = Health()
        # A hosted API answers 429 when it is full, and its long silences are reasoning that it does not show.
        self.load = Load(settings.max_concurrency, may_hide_a_queue=self.endpoint.base.scheme == "http")
        self.memory = CallMemory()
        self.openings = OpeningsByKind()
        self.reachable = False
        """Its server answered the last look or call. This is for status alone: it is asked either way."""
        self.never_reached = False
        """Its server has been down for as long as the gateway has run."""
        self.retired = False
        """It has left the pool, by a reload or because its server no longer lists it."""

    def learn(self, facts: Facts) -> None:
        self.never_reached = False
        known, self.facts = self.facts, self.facts.updated(facts)
        if self.facts.server != known.server:
            self.quirks = known_quirks(self.facts.server, self.endpoint.base.host, self.model)
        self.load.reported_slots = self.facts.slots

    def is_alias_of(self, other: "Worker") -> bool:
        """Whether two names turn out to be one model. Whoever configures one name twice means to."""
        return (
            self.model != other.model
            and self.settings.extra_body == other.settings.extra_body
            and bool((self.facts.weights or frozenset()) & (other.facts.weights or frozenset()))
        )

    @property
    def candidate(self) -> Candidate:
        size = self.settings.params_b or self.facts.params_b or assumed_size(self.model)
        return Candidate(self.name, size, self.settings.tier, self.settings.weight, self.tariff.rate)

    @property
    def size_is_known(self) -> bool:
        return bool(self.settings.params_b or self.facts.params_b or stated_size(self.model))

    @property
    def context_length(self) -> int | None:
        stated, found = self.settings.context_length, self.facts.context_length
        if stated and found and self.quirks.trims_silently and not self.facts.context_is_assumed:
            return min(stated, found)  # a setting cannot stop the server from trimming
        return stated or found

    @property
    def in_flight(self) -> int:
        return self.load.in_flight

    @property
    def is_up(self) -> bool:
        return self.reachable and not self.health.is_out

    def overflow(self, request: Request) -> Failure | None:
        context = self.context_length
        if context is None or request.chars <= context:
            return None
        # A server that reports overflow counts better than we can, so it is spared only what cannot fit.
        # Any other might trim the prompt or write nonsense, so our low estimate decides.
        reports = self.quirks.tells_overflow and context == self.facts.context_length
        tokens = request.token_lower_bound if reports else request.low_token_estimate
        return Failure(Fault.NO_ROOM, context_length=context) if tokens > context else None

    def check_count(self, request: Request, prompt_tokens: int) -> None:
        """Raises `UpstreamError` if the server's count of a prompt's tokens shows that it trimmed it.

        One long message is cut to exactly the context. Ollama drops earlier ones whole, for a low count.
        """
        context = self.context_length
        if context and (
            context - 1 <= prompt_tokens <= context
            or (
                self.quirks.trims_silently
                and request.high_token_estimate > context
                and prompt_tokens < request.token_lower_bound * 0.6
            )
        ):
            raise UpstreamError(Failure(Fault.NO_ROOM))

    def obstacle(self, request: Request, now: float, patience_s: float) -> Failure | None:
        """Why this worker should not be asked by a turn that would wait `patience_s` for its first token."""
        if self.facts.tools is False and request.toolbox.may_call:
            return Failure(Fault.NO_TOOLS)
        if self.facts.images is False and request.images:
            return Failure(Fault.NO_IMAGES)
        if not self.facts.context_is_assumed and (overflow := self.overflow(request)):
            return overflow
        if unwell := self.health.obstacle(now):
            return unwell
        return Failure(Fault.BUSY) if self.load.is_busy(patience_s, now) else None
