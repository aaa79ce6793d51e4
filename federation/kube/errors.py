"""Failures of calls to an API server, in terms of what the caller can do next."""

from typing import Any

import msgspec

_BODY_LIMIT = 4 * 2**20
_CAUSE_LIMIT = 1000
_END_KEPT = 4096
# A webhook can put anything in a reason, and reasons are shown where messages are not.
_REASONS = frozenset(
    """AlreadyExists BadRequest Conflict Expired Forbidden Gone InternalError Invalid
    MethodNotAllowed NotAcceptable NotFound RequestEntityTooLarge ServerTimeout ServiceUnavailable
    StorageReadError Timeout TooManyRequests Unauthorized UnsupportedMediaType""".split()  # noqa: SIM905
)


class KubeError(Exception):
    """A failed call. Its text is the same on every retry, so a status that quotes it is stable."""

    def discreet(self) -> "KubeError":
        """The same failure, in words that quote no Secret."""
        return self


class BadCredentials(KubeError):
    """Credentials cannot be loaded. The text never holds them."""


class Unreachable(KubeError):
    """No usable reply came. A write may still have happened."""


class NotSent(Unreachable):
    """The request never left this process, so nothing was written."""


class TimedOut(Unreachable):
    pass


class TooLarge(Unreachable):
    pass


class StatusCause(msgspec.Struct):
    reason: str = ""
    message: str = ""
    field: str = ""


class Details(msgspec.Struct):
    kind: str = ""
    name: str = ""
    causes: list[StatusCause] = []


class Status(msgspec.Struct):
    kind: str = ""
    code: int = 500
    reason: str = ""
    message: str = ""
    details: Details = msgspec.field(default_factory=Details)


class ApiError(KubeError):
    """The server said no."""

    confidential = False
    """The request was for objects that can hold secrets, which the message may quote."""

    def __init__(self, code: int, status: Status) -> None:
        message = status.message or f"HTTP {code}"
        if len(message) > 2 * _END_KEPT:  # The cause comes after the value that is quoted.
            message = f"{message[:_END_KEPT]}…{message[-_END_KEPT:]}"
        super().__init__(message)
        self.code = code
        self.reason = status.reason if status.reason in _REASONS else f"HTTP {code}"
        self.details = status.details if len(status.details.causes) <= _CAUSE_LIMIT else Details()

    def discreet(self) -> "ApiError":
        if not self.confidential:
            return self
        words = f"the server refused the request: {self.reason}"
        return type(self)(self.code, Status(reason=self.reason, message=words))


class NotFound(ApiError):
    """The API server itself says that the object, its namespace or its kind is absent."""


class Conflict(ApiError):
    """The object is not what the write was decided on: read it and decide again."""


def from_reply(code: int, body: bytes) -> ApiError:
    try:
        status = msgspec.json.decode(body[:_BODY_LIMIT], type=Status)
    except (ValueError, RecursionError):  # Overload replies and proxies use plain text.
        status = Status(message=f"HTTP {code}: {_excerpt(body)}")
    if (code, status.kind, status.reason) == (404, "Status", "NotFound"):
        return NotFound(code, status)
    return (Conflict if code == 409 else ApiError)(code, status)


def _excerpt(body: bytes) -> str:
    try:
        return body[:_BODY_LIMIT].decode()[:200].strip()
    except UnicodeDecodeError:
        return "the reply is not UTF-8 text"


def from_event(status: dict[str, Any]) -> ApiError:
    code = status.get("code")
    known = isinstance(code, int) and 100 <= code < 600
    return from_reply(status["code"] if known else 500, msgspec.json.encode(status))
