"""`spendgate policy`. Each command is about an agent's policy, or the account's."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import Misuse, labelling_faults
from policy_service.cli.options import AsJson, DataDir, Since
from policy_service.cli.output import Table, local_time, money, note, say, say_json
from policy_service.cli.policy_input import GivenPolicy, with_policy_flags
from policy_service.cli.progress import with_progress
from policy_service.policies.words import differences
from spendgate import Owner
from spendgate.models import (
    AccountPolicy,
    AccountPolicyChange,
    AccountPolicyVersion,
    Backtest,
    PolicyChange,
    PolicyVersion,
)
from spendgate.models.fields import validated

app = typer.Typer(no_args_is_help=True, help="Set, read and backtest spending policies.")

Agent = Annotated[str | None, typer.Argument(metavar="AGENT", help="An agent's name or id.")]
Shared = Annotated[
    bool, typer.Option("--account", help="The policy that all agents share, in place of AGENT.")
]
Version = PolicyVersion | AccountPolicyVersion


@dataclass(frozen=True)
class _PolicyTarget:
    """The policy that a command is about: a credential's or, with no id, the account's."""

    owner: Owner
    name: str
    credential_id: str | None
    version: int | None

    @classmethod
    def find(cls, owner: Owner, agent: str | None, shared: bool) -> "_PolicyTarget":
        if shared == (agent is not None):
            raise Misuse("Give either an agent's name or --account.")
        if agent is None:
            return cls(owner, "The account", None, owner.account().policy_version)
        found = owner.credential(agent)
        return cls(owner, found.name, found.credential_id, found.policy_version)

    def read(self, version: int | None) -> Version:
        if self.credential_id is None:
            return self.owner.account_policy(version)
        return self.owner.policy(self.credential_id, version)

    def fields(self, wanted: GivenPolicy) -> dict[str, Any]:
        if self.credential_id is None:
            fields = wanted.for_account(first=self.version is None)
        else:
            fields = wanted.fields if self.version else wanted.first_policy()
        if self.version and wanted.adding:
            # The version is required to match, or this could drop what somebody just added.
            fields = fields | wanted.added_to(self.read(self.version).policy)
            fields["expected_version"] = self.version
        return fields

    def save(self, fields: dict[str, Any], *, whole: bool) -> Version:
        owner = self.owner
        if self.credential_id is None:
            return (owner.set_account_policy if whole else owner.change_account_policy)(**fields)
        return (owner.set_policy if whole else owner.change_policy)(self.credential_id, **fields)


@app.command("set")
@with_policy_flags
def set_policy(
    wanted: GivenPolicy,
    agent: Agent = None,
    shared: Shared = False,
    expected_version: Annotated[
        int | None,
        typer.Option(min=0, help="Refuse unless this version is in force (0: no policy yet)."),
    ] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Change the fields that the flags name, or replace the whole policy with --file.

    Example: spendgate policy set shopper --daily 10 --limit 50/month
    """
    if not wanted.fields and not wanted.file:
        raise Misuse("Say what to change, as in --daily 10, or give a --file.")
    guard = {} if expected_version is None else {"expected_version": expected_version}
    with connect(data_dir, Need.CHANGE) as link:
        subject = _PolicyTarget.find(link.owner, agent, shared)
        with labelling_faults(wanted.label):
            saved = subject.save(subject.fields(wanted) | guard, whole=wanted.file is not None)
        before = subject.read(saved.version - 1).policy if saved.version > 1 else None
    if as_json:
        say_json(saved)
        return
    say(f"{subject.name} now has policy version {saved.version}.")
    for change in _changes(before, saved.policy):
        say(f"  {change}")


@app.command()
def show(
    agent: Agent = None,
    shared: Shared = False,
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
        subject = _PolicyTarget.find(link.owner, agent, shared)
        found = subject.read(version)
    if export:
        say_json(found.policy.model_dump(exclude_none=True), indent=2)
    elif as_json:
        say_json(found)
    else:
        made = f"set {local_time(found.created_at)} by {found.created_by}"
        say(f"{subject.name}, policy version {found.version}, {made}")
        for line in _changes(None, found.policy):
            say(f"  {line}")


@app.command()
def history(
    agent: Agent = None, shared: Shared = False, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """List every version of a policy, with what each one changed.

    Example: spendgate policy history shopper
    """
    with connect(data_dir, Need.READ) as link:
        owner, subject = link.owner, _PolicyTarget.find(link.owner, agent, shared)
        versions: list[Version] = list(
            owner.account_policy_versions() if agent is None else owner.policy_versions(agent)
        )
    if as_json:
        say_json(versions)
        return
    if not versions:
        say(f"{subject.name} has no policy yet{'' if shared else ', so it is denied everything'}.")
    earlier = [None, *(each.policy for each in versions)]
    Table("Version", "Set", "By", "Changes", right=["Version"]).show(
        (v.version, local_time(v.created_at), v.created_by, "; ".join(_changes(before, v.policy)))
        for before, v in zip(earlier, versions, strict=False)
    )


@app.command()
@with_policy_flags
def backtest(
    wanted: GivenPolicy,
    agent: Agent = None,
    shared: Shared = False,
    since: Since = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Replay history under a draft policy, and show which decisions would change.

    The draft takes force at --since, or else when the present version did. Nothing is saved.

    Example: spendgate policy backtest shopper --daily 2 --since 30d
    """
    from policy_service.audit import backtest as replaying
    from policy_service.policies.drafting import changed_policy, credential_draft

    with connect(data_dir, Need.READ) as link:
        subject = _PolicyTarget.find(link.owner, agent, shared)
        present: Any = subject.read(subject.version).policy if subject.version else None
        whole, fields = wanted.file is not None, subject.fields(wanted)
        with labelling_faults(wanted.label):
            if shared:
                base = None if whole else present
                draft = changed_policy(AccountPolicy, base, validated(AccountPolicyChange, fields))
            else:
                draft = credential_draft(present, validated(PolicyChange, fields), whole=whole)
        tokens = with_progress(link.owner.entries(), link.owner.account().ledger_size, "Replaying")
        found = replaying.backtest(tokens, subject.credential_id, draft, since, subject.version)
    if as_json:
        say_json(found)
        return
    for change in _changes(present, draft):
        note(f"Draft: {change}")
    _show_backtest(found)
    if since is None and (subject.version or 0) > 1:
        note(f"That is since version {subject.version} was set. --since looks further back.")


def _show_backtest(found: Backtest) -> None:
    Table("Time", "Agent", "Amount", "Domain", "Would be", "Reasons", right=["Amount"]).show(
        (
            local_time(each.decided_at),
            each.credential_name,
            money(each.amount, each.currency),
            each.domain,
            each.would_be,
            ("" if each.would_be == "deny" else "was ") + ", ".join(each.reasons),
        )
        for each in found.changes
    )
    changed = found.newly_denied.decisions + found.newly_allowed.decisions
    if changed > len(found.changes):
        say(f"... and {changed - len(found.changes):,} more.")
    say(f"Of {found.decisions:,} decisions, {changed or 'none'} would change.")
    for verb, tally in (("denied", found.newly_denied), ("allowed", found.newly_allowed)):
        if tally.decisions:
            total = " and ".join(money(amount, code) for code, amount in tally.amounts.items())
            say(f"  Newly {verb}: {tally.decisions:,}, worth {total}")


def _changes(before: AccountPolicy | None, after: AccountPolicy) -> list[str]:
    return [str(each) for each in differences(before, after)] or ["the same as before"]
