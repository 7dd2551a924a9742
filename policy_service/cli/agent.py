"""`spendgate agent`: adding, listing and revoking agents."""

from collections.abc import Sequence
from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import labelling_faults
from policy_service.cli.key import print_new_key
from policy_service.cli.options import Agent, AsJson, DataDir, Reason, Yes, confirm
from policy_service.cli.output import Table, money, note, say, say_json, warn
from policy_service.cli.policy_input import GivenPolicy, with_policy_flags
from policy_service.cli.stops import show_stop
from spendgate.models import Credential

app = typer.Typer(no_args_is_help=True, help="Add, list and revoke agents.")


@app.command()
@with_policy_flags
def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Unique in the account.")],
    wanted: GivenPolicy,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Add an agent with its policy, and print the lines that set its environment.

    Example:
    eval "$(spendgate agent add bot --per-purchase 1 --daily 5 --domain x.test)"
    """
    policy = wanted.first_policy() if wanted.fields or wanted.file else None
    with connect(data_dir, Need.CHANGE) as link:
        # This is read first, because a failure after the key is made would lose the key.
        public_key = link.owner.key_set().keys[0].x
        with labelling_faults(wanted.label):
            issued = link.owner.issue_credential(name, policy)
    print_new_key(link, issued, as_json, public_key)
    note(f"Added {issued.name} ({issued.credential_id}). Its key is shown only this once.")
    if policy is None:
        warn("It has no policy, so it is denied everything until `spendgate policy set`.")


@app.command("list")
def list_agents(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List the agents, with what each has spent and has left.

    Example: spendgate agent list --json
    """
    with connect(data_dir, Need.READ) as link:
        agents = list(link.owner.credentials())
    say_json(agents) if as_json else show_agents(agents)


@app.command()
def revoke(
    agent: Agent,
    reason: Reason = None,
    yes: Yes = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Stop an agent for ever. For a stop that can be lifted, use `spendgate freeze`.

    Example: spendgate agent revoke shopper --reason "Its key leaked"
    """
    confirm(f"Revoking {agent} cannot be undone. Revoke it?", yes)
    with connect(data_dir, Need.STOP) as link:
        reply = link.owner.revoke(agent, reason=reason)
    show_stop(link, agent, reply, "Revoked", as_json)


def show_agents(agents: Sequence[Credential]) -> None:
    if not agents:
        say("No agents yet. Add one with `spendgate agent add`.")
    amounts = ("Spent", "Remaining")
    Table("Agent", "State", *amounts, "Id", "Stop reason", right=amounts).show(
        (
            agent.name,
            agent.state,
            money(agent.spent, agent.currency),
            "no policy" if agent.policy is None else money(agent.remaining, agent.currency),
            agent.credential_id,
            agent.stop and (agent.stop.reason or agent.stop.rule),
        )
        for agent in agents
    )
