"""`spendgate policy`."""

from typing import Annotated

import typer

from policy_service.cli import policy_input as given
from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import Misuse, blaming
from policy_service.cli.options import Agent, AsJson, DataDir
from policy_service.cli.output import Table, local_time, say, say_json
from policy_service.policy_words import differences
from spendgate.models import Policy

app = typer.Typer(no_args_is_help=True, help="Set and read agents' spending policies.")


@app.command("set")
def set_policy(
    agent: Agent,
    per_purchase: given.PerPurchase = None,
    daily: given.Daily = None,
    domains: given.Domains = None,
    currency: given.Currency = None,
    timezone: given.Timezone = None,
    file: given.File = None,
    expected_version: Annotated[
        int | None,
        typer.Option(min=0, help="Refuse unless this version is in force (0: no policy yet)."),
    ] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Change the fields that the flags name, or replace the whole policy with --file.

    Example: spendgate policy set shopper --daily 10
    """
    wanted = given.gather(per_purchase, daily, domains, currency, timezone, file)
    if not wanted.fields:
        raise Misuse("Say what to change, as in --daily 10, or give a --file.")
    guard = {} if expected_version is None else {"expected_version": expected_version}
    with connect(data_dir, Need.CHANGE) as link:
        owner = link.owner
        found = owner.credential(agent)
        fields = wanted.first_policy() if found.policy is None else wanted.fields
        save = owner.change_policy if file is None else owner.set_policy
        with blaming(wanted.label):
            saved = save(found.credential_id, **fields | guard)
        before = found.policy
        if saved.version != (found.policy_version or 0) + 1:  # somebody else's came between
            before = owner.policy(found.credential_id, saved.version - 1).policy
    if as_json:
        say_json(saved)
        return
    say(f"{found.name} now has policy version {saved.version}.")
    for change in _changes(before, saved.policy):
        say(f"  {change}")


@app.command()
def show(
    agent: Agent,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier version.")] = None,
    export: Annotated[
        bool, typer.Option("--export", help="Print only the policy, as a file for --file.")
    ] = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Show the policy in force, or an earlier version.

    Example: spendgate policy show shopper --export > policy.json
    """
    with connect(data_dir, Need.READ) as link:
        found = link.owner.policy(agent, version)
    if export:
        say_json(found.policy.model_dump(exclude_none=True), indent=2)
    elif as_json:
        say_json(found)
    else:
        made = f"set {local_time(found.created_at)} by {found.created_by}"
        say(f"{agent}, policy version {found.version}, {made}")
        for line in _changes(None, found.policy):
            say(f"  {line}")


@app.command()
def history(agent: Agent, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List every version of a policy, with what each one changed.

    Example: spendgate policy history shopper
    """
    with connect(data_dir, Need.READ) as link:
        versions = list(link.owner.policy_versions(agent))
    if as_json:
        say_json(versions)
        return
    if not versions:
        say(f"{agent} has no policy yet, so it is denied everything.")
    earlier = [None, *(each.policy for each in versions)]
    Table("Version", "Set", "By", "Changes", right=["Version"]).show(
        (v.version, local_time(v.created_at), v.created_by, "; ".join(_changes(before, v.policy)))
        for before, v in zip(earlier, versions, strict=False)
    )


def _changes(before: Policy | None, after: Policy) -> list[str]:
    return [str(each) for each in differences(before, after)] or ["the same as before"]
