"""The client for owners, responders and auditors."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import BaseModel

from spendgate._connection import DEFAULT_RETRIES, Connection, key_from, run
from spendgate.errors import InvalidInput
from spendgate.models import (
    Account,
    AccountBacktestInput,
    AccountPolicyChange,
    AccountPolicyVersion,
    AddedDestination,
    Approval,
    Asset,
    AssetInput,
    AssetName,
    Backtest,
    BacktestInput,
    Collectable,
    ConsistencyProof,
    ConsoleLink,
    Credential,
    CredentialInput,
    Decision,
    DecisionQuery,
    Delivery,
    Destination,
    DestinationInput,
    Entries,
    Erasure,
    InclusionProof,
    IssuedCredential,
    IssuedKey,
    Key,
    KeyInput,
    KeySet,
    Outcome,
    Page,
    PolicyChange,
    PolicyInput,
    PolicyVersion,
    Release,
    ReleaseInput,
    Role,
    Run,
    StopInput,
    StopReply,
)
from spendgate.models.alert import AlertFormat
from spendgate.models.fields import MAX_LIST_ITEMS, validated

KEY_VARIABLES = ("SPENDGATE_OWNER_KEY", "SPENDGATE_RESPONDER_KEY", "SPENDGATE_AUDITOR_KEY")

_PAGE_ITEMS = 500
_DESTINATIONS = "/v1/alerts/destinations"

Model = TypeVar("Model", bound=BaseModel)


class Owner:
    """Manages one account. With a responder's or an auditor's key, it does what that role may.

    `credential` is always a credential's id or its name.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout_s: float = 30.0,
        retries: int = DEFAULT_RETRIES,
        allow_http: bool = False,
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        key = key_from(key, *KEY_VARIABLES)
        self._gate = Connection(
            url,
            key,
            timeout_s=timeout_s,
            retries=retries,
            allow_http=allow_http,
            transport=transport,
        )
        self._client = self._gate.new_client(httpx2.Client)
        self.url = self._gate.url

    def account(self) -> Account:
        return self.request("GET", "/v1/account", Account)

    def freeze(self, credential: str | None = None, *, reason: str | None = None) -> StopReply:
        """Stop one credential, or with none the whole account."""
        path = f"{_subject(credential)}/freeze"
        return self.request("POST", path, StopReply, StopInput.shortened(reason), repeatable=True)

    def unfreeze(self, credential: str | None = None, *, reason: str | None = None) -> StopReply:
        # Not repeatable: a late second attempt could undo somebody's newer freeze.
        path = f"{_subject(credential)}/unfreeze"
        return self.request("POST", path, StopReply, StopInput.shortened(reason))

    def revoke(self, credential: str, *, reason: str | None = None) -> StopReply:
        """Stop a credential for ever."""
        path = f"{_credential(credential)}/revoke"
        return self.request("POST", path, StopReply, StopInput.shortened(reason), repeatable=True)

    def issue_credential(
        self, name: str, policy: Mapping[str, Any] | None = None
    ) -> IssuedCredential:
        body = validated(CredentialInput, {"name": name, "policy": policy})
        return self.request("POST", "/v1/credentials", IssuedCredential, body)

    def credential(self, credential: str) -> Credential:
        return self.request("GET", _credential(credential), Credential)

    def credentials(self) -> Iterator[Credential]:
        return self._items("/v1/credentials", Page[Credential])

    def set_policy(self, credential: str, /, **policy: Any) -> PolicyVersion:
        """Replace the whole policy."""
        body = validated(PolicyInput, policy)
        return self.request("PUT", f"{_credential(credential)}/policy", PolicyVersion, body)

    def change_policy(self, credential: str, /, **fields: Any) -> PolicyVersion:
        """Change the named fields and keep the rest."""
        body = validated(PolicyChange, fields)
        return self.request("PATCH", f"{_credential(credential)}/policy", PolicyVersion, body)

    def policy(self, credential: str, version: int | None = None) -> PolicyVersion:
        """One version of the policy, by default the one in force."""
        return self.request("GET", _policy(_credential(credential), version), PolicyVersion)

    def policy_versions(self, credential: str) -> Iterator[PolicyVersion]:
        return self._items(f"{_credential(credential)}/policy/versions", Page[PolicyVersion])

    def backtest(
        self, credential: str | None = None, /, *, since: datetime | None = None, **change: Any
    ) -> Backtest:
        """What a change to a credential's policy, or else the account's, would have done."""
        model = AccountBacktestInput if credential is None else BacktestInput
        body = validated(model, {"change": change, "since": since})
        path = f"{_subject(credential)}/policy/backtest"
        return self.request("POST", path, Backtest, body, repeatable=True)

    def set_account_policy(self, **policy: Any) -> AccountPolicyVersion:
        """Replace the whole of the policy that all credentials share."""
        body = validated(AccountPolicyChange, policy)
        return self.request("PUT", "/v1/account/policy", AccountPolicyVersion, body)

    def change_account_policy(self, **fields: Any) -> AccountPolicyVersion:
        body = validated(AccountPolicyChange, fields)
        return self.request("PATCH", "/v1/account/policy", AccountPolicyVersion, body)

    def account_policy(self, version: int | None = None) -> AccountPolicyVersion:
        return self.request("GET", _policy("/v1/account", version), AccountPolicyVersion)

    def account_policy_versions(self) -> Iterator[AccountPolicyVersion]:
        return self._items("/v1/account/policy/versions", Page[AccountPolicyVersion])

    def approvals(self, *, pending: bool = True) -> Iterator[Approval]:
        return self._items("/v1/approvals", Page[Approval], pending=pending)

    def approval(self, approval_id: str) -> Approval:
        return self.request("GET", _approval(approval_id), Approval)

    def approve(self, approval_id: str) -> Approval:
        return self.request("POST", f"{_approval(approval_id)}/approve", Approval)

    def reject(self, approval_id: str) -> Approval:
        return self.request("POST", f"{_approval(approval_id)}/reject", Approval, repeatable=True)

    def release(self, receipt_id: str, amount: str | int | Decimal | None = None) -> Release:
        """Give back an allow that was not paid, or part of it. It happens once."""
        path = f"/v1/decisions/{path_segment(receipt_id)}/release"
        body = validated(ReleaseInput, {"amount": amount})
        return self.request("POST", path, Release, body, repeatable=True)

    def runs(self, *, live: bool = False, credential: str | None = None) -> Iterator[Run]:
        """Newest first."""
        only = {} if credential is None else {"credential": credential}
        return self._items("/v1/runs", Page[Run], live=live, **only)

    def run(self, run_id: str) -> Run:
        return self.request("GET", _run(run_id), Run)

    def pause_run(self, run_id: str) -> Run:
        return self.request("POST", f"{_run(run_id)}/pause", Run, repeatable=True)

    def resume_run(self, run_id: str) -> Run:
        return self.request("POST", f"{_run(run_id)}/resume", Run)

    def stop_run(self, run_id: str) -> Run:
        return self.request("POST", f"{_run(run_id)}/stop", Run, repeatable=True)

    def add_alert_destination(self, url: str, format: AlertFormat = "standard") -> AddedDestination:
        body = validated(DestinationInput, {"url": url, "format": format})
        return self.request("POST", _DESTINATIONS, AddedDestination, body)

    def alert_destinations(self) -> list[Destination]:
        return self.request("GET", _DESTINATIONS, Page[Destination]).items

    def remove_alert_destination(self, destination_id: str) -> Destination:
        return self.request(
            "DELETE", f"{_DESTINATIONS}/{path_segment(destination_id)}", Destination
        )

    def send_test_alert(self, destination_id: str) -> Delivery:
        return self.request(
            "POST", f"{_DESTINATIONS}/{path_segment(destination_id)}/test", Delivery
        )

    def alert_deliveries(self) -> Iterator[Delivery]:
        return self._items("/v1/alerts/deliveries", Page[Delivery])

    def issue_key(
        self, role: Role, *, credential: str | None = None, label: str | None = None
    ) -> IssuedKey:
        body = validated(KeyInput, {"role": role, "credential_id": credential, "label": label})
        return self.request("POST", "/v1/keys", IssuedKey, body)

    def keys(self) -> Iterator[Key]:
        return self._items("/v1/keys", Page[Key])

    def rotate_key(self, key_id: str) -> IssuedKey:
        """Replace a key. The old one stops working at once."""
        return self.request("POST", f"/v1/keys/{path_segment(key_id)}/rotate", IssuedKey)

    def revoke_key(self, key_id: str) -> Key:
        return self.request("POST", f"/v1/keys/{path_segment(key_id)}/revoke", Key, repeatable=True)

    def decisions(
        self,
        *,
        credential: str | None = None,
        outcome: Outcome | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        order: Literal["newest", "oldest"] = "newest",
        start_seq: int | None = None,
        page_items: int = _PAGE_ITEMS,
    ) -> Iterator[Decision]:
        """Past decisions, fetched a page at a time as they are consumed."""
        filters = {
            "credential": credential,
            "outcome": outcome,
            "since": since,
            "until": until,
            "order": order,
            "cursor": start_seq,
            "limit": page_items,
        }
        query = validated(DecisionQuery, filters).model_dump(mode="json", exclude_none=True)
        return self._items("/v1/decisions", Page[Decision], **query)

    def decision(self, receipt_id: str) -> Decision:
        return self.request("GET", f"/v1/decisions/{path_segment(receipt_id)}", Decision)

    def collectable(self, credential: str | None = None) -> Collectable:
        """What sellers could still collect of all that was allowed."""
        query = {} if credential is None else {"credential": credential}
        return self.request("GET", "/v1/collectable", Collectable, query=query)

    def assets(self) -> list[Asset]:
        return self.request("GET", "/v1/assets", Page[Asset]).items

    def set_asset(
        self, network: str, asset: str, *, currency: str, decimals: int, testnet: bool = False
    ) -> Asset:
        """Let x402 prices be in this token, one of which counts as one of `currency`."""
        fields = {"currency": currency, "decimals": decimals, "testnet": testnet}
        body = validated(AssetInput, {"network": network, "asset": asset, **fields})
        return self.request("PUT", "/v1/assets", Asset, body)

    def remove_asset(self, network: str, asset: str) -> Asset:
        body = validated(AssetName, {"network": network, "asset": asset})
        return self.request("POST", "/v1/assets/remove", Asset, body)

    def erase_text(self, seq: int) -> Erasure:
        """Erase the path, memo, reason or label that is kept beside a ledger entry."""
        return self.request("DELETE", f"/v1/ledger/entries/{seq:d}/text", Erasure, repeatable=True)

    def entries(self, start: int = 0) -> Iterator[str]:
        """The signed ledger entries from `start` on."""
        cursor: int | None = start
        while cursor is not None:
            query = {"start": cursor, "limit": MAX_LIST_ITEMS}
            page = self.request("GET", "/v1/ledger/entries", Entries, query=query)
            yield from page.entries
            cursor = page.next

    def checkpoint(self) -> str:
        """The ledger's size and root, as a signed note."""
        flow = self._gate.call("GET", "/v1/ledger/checkpoint", repeatable=True)
        response = run(flow, self._client)
        if not (response.is_success and "\n\n\N{EM DASH} " in response.text):
            raise self._gate.not_a_gate(response)
        return response.text

    def inclusion_proof(self, seq: int, size: int | None = None) -> InclusionProof:
        """That an entry is in the tree of `size` entries, by default the whole ledger."""
        query = {"seq": seq} if size is None else {"seq": seq, "size": size}
        return self.request("GET", "/v1/ledger/proofs/inclusion", InclusionProof, query=query)

    def consistency_proof(self, old_size: int, size: int | None = None) -> ConsistencyProof:
        """That the tree of `size` entries, by default the whole ledger, extends an older one."""
        query = {"old_size": old_size} if size is None else {"old_size": old_size, "size": size}
        return self.request("GET", "/v1/ledger/proofs/consistency", ConsistencyProof, query=query)

    def console_link(self) -> str:
        """An address that signs one browser in to the console, within two minutes."""
        return self.url + self.request("POST", "/v1/console/links", ConsoleLink).path

    def key_set(self) -> KeySet:
        return self.request("GET", "/.well-known/jwks.json", KeySet)

    def request(
        self,
        method: str,
        path: str,
        reply: type[Model],
        body: BaseModel | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        repeatable: bool = False,
    ) -> Model:
        """Call any route. Reads and `repeatable` calls are retried after a transport fault."""
        flow = self._gate.call(
            method,
            path,
            body=b"" if body is None else body.model_dump_json(exclude_unset=True).encode(),
            query=query,
            repeatable=repeatable or method == "GET",
        )
        return self._gate.parse(run(flow, self._client), reply)

    def _items(self, path: str, page_model: type[Page[Model]], **query: Any) -> Iterator[Model]:
        query.setdefault("limit", _PAGE_ITEMS)
        while True:
            page = self.request("GET", path, page_model, query=query)
            yield from page.items
            if page.next is None:
                return
            query["cursor"] = page.next

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def path_segment(name: str) -> str:
    # Dots and slashes could turn one credential's path into another route's.
    if not name.strip(". ") or "/" in name or not name.isprintable():
        raise InvalidInput(("name", f"{name!r} is not a name or an id"))
    return quote(name.strip(), safe="")


def _credential(credential: str) -> str:
    return f"/v1/credentials/{path_segment(credential)}"


def _subject(credential: str | None) -> str:
    return "/v1/account" if credential is None else _credential(credential)


def _policy(subject: str, version: int | None) -> str:
    return f"{subject}/policy" + ("" if version is None else f"/versions/{version:d}")


def _approval(approval_id: str) -> str:
    return f"/v1/approvals/{path_segment(approval_id)}"


def _run(run_id: str) -> str:
    return f"/v1/runs/{path_segment(run_id)}"
