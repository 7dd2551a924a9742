"""`spendgate freeze` and `spendgate unfreeze`."""

from typing import Annotated

import typer

from policy_service.cli.connection import AGENT_KEY, Link, Need, connect
from policy_service.cli.options import AsJson, DataDir, Reason
from policy_service.cli.output import local_time, money, say, say_json, warn
from spendgate.models import Budget, Stop, StopReply

app = typer.Typer()

AgentOrAccount = Annotated[
    str | None,
    typer.Argument(metavar="AGENT", help="An agent's name or id. Without it, the whole account."),
]


@app.command()
def freeze(
    agent: AgentOrAccount = None,
    reason: Reason = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Stop all spending, or one agent's, at once. It works while the gate is down too.

    With only SPENDGATE_AGENT_KEY to go by, that agent freezes itself.

    Example: spendgate freeze --reason "The agent is looping"
    """
    with connect(data_dir, Need.FREEZE) as link:
        only_itself = agent is None and link.key_source == AGENT_KEY
        if only_itself:
            agent = link.owner.request("GET", "/v1/budget", Budget).name
        reply = link.owner.freeze(agent, reason=reason)
    if only_itself:
        warn(
            "This froze one agent, NOT the account: only its own key was found. To freeze the "
            "account, give the gate's --data-dir or set SPENDGATE_OWNER_KEY."
        )
    show_stop(link, agent, reply, "Froze", as_json)


@app.command()
def unfreeze(
    agent: AgentOrAccount = None,
    reason: Reason = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Lift the account's freeze, or one agent's. Lifting one leaves the other in force.

    Example: spendgate unfreeze shopper
    """
    with connect(data_dir, Need.CHANGE) as link:
        reply = link.owner.unfreeze(agent, reason=reason)
    show_stop(link, agent, reply, "Unfroze", as_json)
    if reply.state == "frozen":
        warn("The whole account is frozen. `spendgate unfreeze` lifts that.")


def show_stop(link: Link, agent: str | None, reply: StopReply, verb: str, as_json: bool) -> None:
    subject = "the account" if agent is None else f"the agent {agent}"
    if as_json:
        say_json({**link.as_json(), "agent": agent, **dict(reply)})
    elif reply.changed:
        say(f"{verb} {subject} on {link.place}.")
    else:
        say(f"No change: {subject} on {link.place} is {reply.state}.")
    if reply.collectable and not as_json:
        total = " and ".join(money(amount, code) for code, amount in reply.collectable.items())
        say(f"Up to {total} was allowed earlier and could still be collected.")


def describe_stop(stop: Stop) -> str:
    reason = f": {stop.reason}" if stop.reason else ""
    return f"since {local_time(stop.at)} by {stop.rule or stop.by}{reason}"
