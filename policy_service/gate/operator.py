"""The operations of whoever can read the gate's own folder."""

from secrets import randbits

from policy_service.gate import keys
from policy_service.gate.access import CallerRole, Lane, new_id, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.proofs import checkpoint_of
from policy_service.gate.refusals import Conflict
from policy_service.store import accounts, secrets
from spendgate.models import AccountSummary, IssuedKey, Page

_OPERATOR: tuple[CallerRole, ...] = ("operator",)


@sequenced(Lane.CONTROL, _OPERATOR)
def create_account(account: AccountWriter, name: str, owner_secret: str | None) -> IssuedKey:
    if account.state.size or accounts.head_named(account.tx, name) is not None:
        raise Conflict("name_taken", f"An account named {name!r} exists. Pick a new name.")
    public_key = secrets.signing_keys(account.tx)[-1].public_key
    account.append(
        "ledger_opened", {"iss": _new_origin(), "account": name, "public_key": public_key}
    )
    return keys.issue(account, "owner", secret=owner_secret)


@sequenced(Lane.CONTROL, _OPERATOR)
def replace_owner_key(account: AccountWriter) -> IssuedKey:
    """Every owner key is revoked, since a lost one may be in somebody else's hands."""
    for key_id in accounts.live_owner_key_ids(account.tx, account.id):
        account.append("key_revoked", {"key_id": key_id})
    return keys.issue(account, "owner")


@sequenced(Lane.CONTROL, _OPERATOR)
def publish_signing_key(gate: AccountWriter, public_key: str) -> None:
    *retired, last = (key.public_key for key in secrets.signing_keys(gate.tx))
    if public_key in retired:
        raise Conflict("key_retired", "The next signing key is a retired one. Make a new one.")
    if last != public_key:
        # Not before any entry of the old key, even if the clock was once ahead.
        at_s = max(gate.wall_s, *(head.time_s for head in accounts.heads(gate.tx)))
        handover = gate.keyring.signer(last).hand_over(public_key, at_s)
        secrets.publish_key(gate.tx, public_key, handover)


@sequenced(Lane.CONTROL, _OPERATOR)
def hand_over_ledger(account: AccountWriter, public_key: str) -> None:
    # Only towards the newest key, since another replica may have rotated again meanwhile.
    if account.state.public_key != public_key == secrets.signing_keys(account.tx)[-1].public_key:
        account.append("signing_key_rotated", {"public_key": public_key})


@sequenced(Lane.CONTROL, _OPERATOR)
def restore_ledger(account: AccountWriter, public_key: str) -> list[IssuedKey]:
    """The backup has forgotten later spend, stops and revocations, so trust as little as it can.

    The old origin may have gone on elsewhere, and must never get a second history.
    """
    live_keys = [
        key
        for key in accounts.keys(account.tx, account.id, 0, account.state.size)
        if key.role != "agent" and key.revoked_at_s is None
    ]
    claims = {"iss": _new_origin(), "checkpoint": checkpoint_of(account), "public_key": public_key}
    account.append("ledger_restored", claims)
    for credential_id in accounts.credential_ids(account.tx, account.id, 0, account.state.size):
        credential = account.state.credentials[credential_id]
        if credential.frozen_seq is None and credential.revoked_seq is None:
            reason = "Restored from a backup, which does not count what was spent after it."
            account.append("credential_frozen", {"credential_id": credential_id}, memo=reason)
    return [keys.replace(account, key) for key in live_keys]


def new_account_id() -> int:
    return 1 + randbits(47)  # 0 stands for the gate itself


def _new_origin() -> str:
    return new_id("spendgate/")


@reading(_OPERATOR)
def list_accounts(view: AccountView) -> Page[AccountSummary]:
    summaries = [
        AccountSummary(name=head.name, origin=head.origin, ledger_size=head.size)
        for head in accounts.heads(view.tx)
    ]
    return Page(items=summaries, next=None)
