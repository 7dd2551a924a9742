"""What a run says to its gate. The supervisor and the cooperative layer both make these calls."""

from decimal import Decimal

from pydantic import BaseModel

from spendgate._connection import Connection, Flow, Model
from spendgate.models import ClosedLease, Lease, LeaseInput, LeaseUse, Orders, RunInput, RunReport
from spendgate.models.fields import validated
from spendgate.models.run import Order


def start(gate: Connection, label: str, *, remote_control: bool) -> Flow[Orders]:
    """Under a stop it raises `RequestRefused`, whose code names the stop."""
    wanted = validated(RunInput, {"label": label, "remote_control": remote_control})
    # If a reply is lost, the first attempt leaves only a run that falls silent.
    return _post(gate, "", wanted, Orders)


def report(gate: Connection, run_id: str, news: RunReport) -> Flow[Orders]:
    return _post(gate, f"/{run_id}/report", news, Orders)


def await_orders(gate: Connection, run_id: str, seen: Order, wait_s: float) -> Flow[Orders]:
    """Returns at a change, or after `wait_s`."""
    query = {"seen": seen, "wait_s": wait_s}
    response = yield from gate.call(
        "GET", f"/v1/runs/{run_id}/orders", query=query, repeatable=True, held_s=wait_s
    )
    return gate.parse(response, Orders)


def take_lease(gate: Connection, run_id: str, at_least: Decimal, up_to: Decimal) -> Flow[Lease]:
    """Past the cap it raises `RequestRefused` with the code `model_cap_exceeded`."""
    # If a reply is lost, its lease stays counted, which errs towards spending less.
    return _post(gate, f"/{run_id}/leases", LeaseInput(at_least=at_least, up_to=up_to), Lease)


def close_lease(gate: Connection, run_id: str, lease: Lease, used: Decimal) -> Flow[ClosedLease]:
    return _post(gate, f"/{run_id}/leases/{lease.lease_id}/close", LeaseUse(used=used), ClosedLease)


def _post(gate: Connection, path: str, body: BaseModel, reply: type[Model]) -> Flow[Model]:
    content = body.model_dump_json(exclude_none=True).encode()
    response = yield from gate.call("POST", f"/v1/runs{path}", body=content, repeatable=True)
    return gate.parse(response, reply)
