"""Exit codes, and the one place where an error becomes a message."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from policy_service.cli.output import note
from policy_service.escaping import escaped
from policy_service.folder import CannotStart
from policy_service.upkeep.errors import UpkeepFailed
from spendgate import InvalidInput, RequestRefused, SpendgateError

EXIT_DENIED = 1
EXIT_FAULT_FOUND = 1
"""An audit or a check found a fault."""
EXIT_USAGE = 2
EXIT_FAILED = 3
EXIT_DRY_RUN = 4
"""A dry run found no reason to deny. It is not 0, so `&& pay` cannot take it for an allow."""


class Failure(Exception):
    """The command was not carried out. The message says why, and what to do."""


class Misuse(Failure):
    """An argument, a file or a setting is wrong."""


class ReportingGroup(TyperGroup):
    """The root command, which turns any command's error into a message and an exit code."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except typer.TyperException as error:
            # The message may quote an argument that came from an agent.
            error.message = "\n".join(map(escaped, error.message.split("\n")))
            raise
        except (Failure, SpendgateError, CannotStart, UpkeepFailed, OSError) as error:
            note(f"Error: {error}", "red")
            raise typer.Exit(EXIT_USAGE if _is_misuse(error) else EXIT_FAILED) from None
        except Exception:
            traceback.print_exc()
            raise typer.Exit(EXIT_FAILED) from None  # Python's own code, 1, would mean a deny.


@contextmanager
def labelling_faults(label: Callable[[str], str | None]) -> Iterator[None]:
    """Name the fields at fault as the user wrote them. A field with no label keeps its name."""
    try:
        yield
    except InvalidInput as error:
        faults = list(error.faults)
    except RequestRefused as error:
        faults = [(fault.field, fault.message) for fault in error.problem.errors]
        if not faults:
            raise
    else:
        return
    raise InvalidInput(*((label(field) or field, message) for field, message in faults))


def _is_misuse(error: Exception) -> bool:
    if isinstance(error, RequestRefused):
        return error.code == "invalid_request"
    return isinstance(error, Misuse | InvalidInput)
