"""Why an operation was not carried out. Each interface shows these in its own way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Refusal(Exception):
    """Nothing was recorded. `code` is stable, and the message says how to mend the call."""

    status: int

    def __init__(self, code: str, message: str, *, retry_after_s: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after_s = retry_after_s

    def __reduce__(self) -> tuple[Any, ...]:
        # It crosses from the writer's process, and each subclass takes other arguments.
        return type(self).__new__, (type(self), *self.args), self.__dict__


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


class TooMany(Refusal):
    status = 429


class Unavailable(Refusal):
    """The one refusal after which the operation may have been recorded all the same."""

    status = 503

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message, retry_after_s=1)


def overloaded() -> Unavailable:
    return Unavailable("overloaded", "The gate is overloaded and did nothing. Try again.")


def not_confirmed() -> Unavailable:
    return Unavailable(
        "not_confirmed", "The gate could not confirm this request; its log says why."
    )


@contextmanager
def outliving_errors() -> Iterator[None]:
    """For background work, which nothing would start again and which will be tried again."""
    try:
        yield
    except Unavailable:
        pass  # whoever raised it has logged why
    except Exception:
        logging.getLogger(__name__).exception("Background work failed")
