"""Why an operation was not carried out. Each door shows these in its own way."""


class Refusal(Exception):
    """Nothing was recorded. `code` is stable, and the message says how to mend the call."""

    status: int

    def __init__(self, code: str, message: str, *, retry_after_s: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after_s = retry_after_s


class Malformed(Refusal):
    status = 400


class UnknownKey(Refusal):
    status = 401

    def __init__(self, message: str = "This key is unknown or revoked.") -> None:
        super().__init__("unknown_key", message)


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404

    def __init__(self, message: str) -> None:
        super().__init__("not_found", message)


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unprocessable(Refusal):
    status = 422


class TooManyDenials(Refusal):
    status = 429


class Unavailable(Refusal):
    """The one refusal after which the operation may have been recorded all the same."""

    status = 503

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message, retry_after_s=1)
