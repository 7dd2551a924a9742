"""Changing the signing key, in a rotation or after a restore. Each step can be repeated."""

from contextlib import suppress

from policy_service.gate.access import (
    LOCAL_OPERATOR,
    THE_OPERATOR,
)
from policy_service.gate.account import AccountWriter
from policy_service.gate.admin import keys
from policy_service.gate.admin.operator import new_origin
from policy_service.gate.operations import Lane, Operation, Result, Subject
from policy_service.gate.refusals import Conflict
from policy_service.gate.service import Context, GateService
from policy_service.gate.views.proofs import checkpoint_of
from policy_service.rules.entries import (
    CredentialStop,
    LedgerRestored,
    SigningKeyRotated,
)
from policy_service.store import accounts, secrets
from spendgate.models import IssuedKey, KeySet

declare = Subject("Operator")


@declare.compose(Lane.CONTROL, LOCAL_OPERATOR, "POST /v1/operator/signing_key/rotate")
async def rotate_signing_key(context: Context) -> KeySet:
    """Replace the signing key. The old one names the new in every ledger and in the key set."""
    await change_signing_key(context.gate, hand_over_ledger)
    return await context.gate.key_set()


async def finish_rotation(gate: GateService) -> None:
    """Run again a rotation that was cut short."""
    if await is_rotating(gate):
        with suppress(Conflict):  # somebody else is at it
            await change_signing_key(gate, hand_over_ledger, resuming=True)


async def is_rotating(gate: GateService) -> bool:
    return gate.host.keyring.has_next_file or await gate.read(secrets.handover_unfinished)


async def change_signing_key(
    gate: GateService, hand_over: Operation[[str], Result], *, resuming: bool = False
) -> dict[str, Result]:
    """Returns the result of `hand_over` for each account."""
    keyring = gate.host.keyring
    with keyring.one_rotation():
        public_key = in_use = (await gate.key_set()).keys[0].x
        if makes_key := not resuming or keyring.has_next_file:
            public_key = keyring.begin_rotation().public_key
            # An operator whose key has leaked must not be told that it was replaced.
            if public_key == in_use and not resuming and not await is_rotating(gate):
                raise Conflict(
                    "no_next_key",
                    "The key in SPENDGATE_NEXT_SIGNING_KEY is in use already. Move it to "
                    "SPENDGATE_SIGNING_KEY, and put a new one in its place.",
                )
            await gate.run(THE_OPERATOR, publish_signing_key, public_key)
        results = {
            head.name: await gate.run(
                THE_OPERATOR._replace(account_id=head.account_id), hand_over, public_key
            )
            for head in await gate.read(accounts.heads)
        }
        if makes_key:
            keyring.end_rotation()
    return results


@declare.write(Lane.CONTROL, LOCAL_OPERATOR)
def publish_signing_key(gate: AccountWriter, public_key: str) -> None:
    *retired, last = (key.public_key for key in secrets.signing_keys(gate.tx))
    if public_key in retired:
        raise Conflict("key_retired", "The next signing key is a retired one. Make a new one.")
    if last != public_key:
        # Not before any entry of the old key, even if the clock was once ahead.
        at_s = max(gate.wall_s, *(head.time_s for head in accounts.heads(gate.tx)))
        handover = gate.host.keyring.signer(last).hand_over(public_key, at_s)
        secrets.publish_key(gate.tx, public_key, handover)


@declare.write(Lane.CONTROL, LOCAL_OPERATOR)
def hand_over_ledger(account: AccountWriter, public_key: str) -> None:
    # Only towards the newest key, since another replica may have rotated again meanwhile.
    if account.state.public_key != public_key == secrets.signing_keys(account.tx)[-1].public_key:
        account.append(
            SigningKeyRotated(**account.stamp(), kind="signing_key_rotated", public_key=public_key)
        )


@declare.write(Lane.CONTROL, LOCAL_OPERATOR)
def restore_ledger(account: AccountWriter, public_key: str) -> list[IssuedKey]:
    """The backup has forgotten later spend, stops and revocations, so trust as little as it can.

    The old origin may have gone on elsewhere, and must never get a second history.
    """
    live_keys = [
        key
        for key in accounts.keys(account.tx, account.id, 0, account.state.size)
        if key.role != "agent" and key.revoked_at_s is None
    ]
    restored = LedgerRestored(
        **account.stamp(origin=new_origin()),
        kind="ledger_restored",
        checkpoint=checkpoint_of(account),
        public_key=public_key,
    )
    account.append(restored)
    for credential_id in accounts.credential_ids(account.tx, account.id, 0, account.state.size):
        credential = account.state.credentials[credential_id]
        if credential.frozen_seq is None and credential.revoked_seq is None:
            reason = "Restored from a backup, which does not count what was spent after it."
            stop = CredentialStop(
                **account.stamp(),  # type: ignore[typeddict-item]
                kind="credential_frozen",
                credential_id=credential_id,
            )
            account.append(stop, memo=reason)
    return [keys.replace(account, key) for key in live_keys]
