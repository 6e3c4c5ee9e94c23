"""What the caller is told when a turn ships nothing. An upstream's own words appear only in a 400."""

from app.chat.reply import Fault
from app.decision.fields import missing_fields
from app.decision.steps import Cause, Fail
from app.decision.turn import Turn
from app.errors import GatewayError, invalid
from app.record import Refusal

# nginx's status for this. It is only ever logged and counted.
CALLER_LEFT = (499, "caller_left", "The caller closed the connection.")

_INABILITIES = {Fault.NO_TOOLS: "use tools", Fault.NO_IMAGES: "see images"}
_PLAIN = {
    Cause.NO_ANSWER: (502, "all_workers_failed", "No worker gave a usable answer (502 server error)."),
    # pi retries an error frame only on words such as these.
    Cause.RELAY_BROKE: (502, "all_workers_failed", "The worker's reply broke off (502 server error)."),
    Cause.CALLER_LEFT: CALLER_LEFT,
}


def refusal_for(fail: Fail, turn: Turn) -> Refusal:
    error = _error_for(fail, turn)
    return Refusal(fail.cause, error.status, error.code, error.message, error.headers)


def _error_for(fail: Fail, turn: Turn) -> GatewayError:
    failure = fail.failure
    if fail.cause is Cause.OVERFLOW:
        length = failure and failure.context_length
        limit = f"is {length} tokens" if length else "is less than this"
        message = (
            f"This model's maximum context length {limit}: the prompt is too long. Shorten the messages."
        )
        return GatewayError(400, "context_length_exceeded", message)
    if fail.cause is Cause.REFUSED:
        if failure and failure.fault in _INABILITIES:
            return invalid(f"No worker of this model can {_INABILITIES[failure.fault]}.")
        return invalid(
            f"Every worker refused the request: {(failure and failure.detail) or 'no reason given'}"
        )
    if fail.cause is Cause.THROTTLED:
        wait_s = (failure and failure.retry_after_s) or 1
        return GatewayError(429, "rate_limited", "Every worker is rate limited.", retry_after_s=wait_s)
    if fail.cause is Cause.NO_QUORUM:
        strong = ", the strong worker's among them" if turn.needs_strong_vote else ""
        needed = (
            "every worker's, but the gateway is stopping"
            if turn.stopping and turn.policy.safety_critical
            else f"{turn.quorum}{strong}"
        )
        message = f"Usable answers: {turn.answer_count}. Needed: {needed}."
        return GatewayError(503, "quorum_not_reached", message)
    if fail.cause is Cause.NO_SUCH_FIELD:
        return invalid(f"vote_on names {', '.join(map(repr, missing_fields(turn)))}, which no reply has.")
    if fail.cause in (Cause.UNREVIEWED, Cause.REJECTED):
        return GatewayError(
            422, "review_required", _why_unreviewed(fail, turn), headers={"x-should-retry": "false"}
        )
    return GatewayError(*_PLAIN[fail.cause])


def _why_unreviewed(fail: Fail, turn: Turn) -> str:
    doubt = "The workers disagree, or could not be shown to agree"
    if fail.cause is Cause.REJECTED:
        return f"{doubt}, and a reviewer rejected every answer."
    if turn.policy.review_timeout:
        return f"{doubt}, and no reviewer picked an answer."
    return f"{doubt}. To have a person pick an answer, set review_timeout and admin_keys."
