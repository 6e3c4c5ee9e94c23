"""The errors that people get: at the command line, and as callers of the API."""

import math
from collections.abc import Mapping


class UserError(Exception):
    """A command cannot go on. The message is all that is printed, so it names the cause."""


class GatewayError(Exception):
    """Each wire format gives it its own shape."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        retry_after_s: float | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message = status, code, message
        self.headers = dict(headers or {})
        if retry_after_s is not None:
            self.headers["retry-after"] = str(max(1, math.ceil(retry_after_s)))


def invalid(message: str) -> GatewayError:
    return GatewayError(400, "invalid_request", message[:1000])
