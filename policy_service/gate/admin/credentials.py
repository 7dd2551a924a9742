"""Issuing and reading credentials."""

from policy_service.gate.access import (
    OWNER,
    READERS,
    new_id,
)
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.admin import keys, policies
from policy_service.gate.admin.stops import stop_at
from policy_service.gate.operations import CredentialName, Effect, Lane, Subject, Tool
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict
from policy_service.gate.spending.budgets import budget_fields
from policy_service.policies.drafting import changed_policy
from policy_service.rules import state
from policy_service.rules.entries import CredentialIssued
from policy_service.store import accounts
from spendgate.models import Credential, CredentialInput, IssuedCredential, Page, PageQuery, Policy

declare = Subject("Credentials")


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/credentials",
    status=201,
    errors=(409,),
    examples={
        "with_a_policy": {"name": "shopper", "policy": policies.EXAMPLE},
        "without_a_policy": {"name": "shopper"},
    },
    tool=Tool(
        "Add an agent",
        Effect.ADDS,
        """Make a credential for an agent, and its secret key, which is shown only this once. The
        agent is denied everything until it has a policy, given here or with set_spend_policy.""",
    ),
)
def issue_agent_credential(account: AccountWriter, wanted: CredentialInput) -> IssuedCredential:
    """Make a credential and its first key. Until it has a policy, it is denied everything."""
    if accounts.credential_id_named(account.tx, account.id, wanted.name) is not None:
        raise Conflict("name_taken", f"A credential named {wanted.name!r} exists. Pick a new name.")
    policy = None if wanted.policy is None else changed_policy(Policy, None, wanted.policy)
    credential_id = new_id("cred_")
    account.append(
        CredentialIssued(
            **account.stamp(),
            kind="credential_issued",
            credential_id=credential_id,
            name=wanted.name,
        )
    )
    key = keys.issue(account, "agent", credential_id=credential_id)
    if policy is not None:
        policies.record(account, account.state.credentials[credential_id], policy)
    return IssuedCredential(
        credential_id=credential_id, name=wanted.name, key_id=key.key_id, key=key.key
    )


@declare.read(READERS, "GET /v1/credentials/{id}")
def get_credential(account: AccountView, credential_id: CredentialName) -> Credential:
    """One credential, with its budget."""
    return _shown(account, account.credential(credential_id))


@declare.read(READERS, "GET /v1/credentials", tool=Tool("List agents"))
def list_credentials(account: AccountView, query: PageQuery) -> Page[Credential]:
    """The account's agents, oldest first, each with its id, state, policy and spending."""
    ids = accounts.credential_ids(account.tx, account.id, query.cursor or 0, query.limit + 1)
    found = [account.state.credentials[credential_id] for credential_id in ids]
    return page_of(found, query.limit, lambda c: c.issued_seq, lambda c: _shown(account, c))


def _shown(account: AccountView, credential: state.Credential) -> Credential:
    stop_seq = credential.frozen_seq if credential.revoked_seq is None else credential.revoked_seq
    return Credential(
        **budget_fields(account, credential),
        created_at=moment(credential.issued_at_s),
        stop=stop_at(account, stop_seq),
    )
