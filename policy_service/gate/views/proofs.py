"""Checkpoints, and proofs about the ledger."""

from base64 import b64encode

from ledger import proofs
from ledger.note import Checkpoint
from policy_service.gate.access import (
    READERS,
)
from policy_service.gate.account import AccountView
from policy_service.gate.operations import Subject, Tool
from spendgate.errors import InvalidInput
from spendgate.models import ConsistencyProof, ConsistencyQuery, InclusionProof, InclusionQuery

declare = Subject("Ledger")


@declare.read(
    READERS,
    "GET /v1/ledger/checkpoint",
    tool=Tool(
        "Read the checkpoint",
        description="""The ledger's signed size and root. Kept elsewhere, it shows any later
        rewriting.""",
    ),
)
def get_checkpoint(account: AccountView) -> str:
    """The size and root of the ledger, over every committed entry, as a C2SP signed note."""
    return checkpoint_of(account)


def checkpoint_of(account: AccountView) -> str:
    state = account.state
    root = account.load_frontier().root()
    return Checkpoint(state.origin, state.size, root).sign(account.signer.key)


@declare.read(READERS, "GET /v1/ledger/proofs/inclusion")
def prove_inclusion(account: AccountView, query: InclusionQuery) -> InclusionProof:
    """A proof that an entry is in the ledger."""
    size, checkpoint = _tree(account, query.size)
    if query.seq >= size:
        raise InvalidInput(("seq", f"must be less than the tree's size, {size}"))
    hashes = _encoded(proofs.prove_inclusion(query.seq, size, account.read_hashes))
    return InclusionProof(seq=query.seq, size=size, hashes=hashes, checkpoint=checkpoint)


@declare.read(READERS, "GET /v1/ledger/proofs/consistency")
def prove_consistency(account: AccountView, query: ConsistencyQuery) -> ConsistencyProof:
    """A proof that the ledger extends its first `old_size` entries."""
    size, checkpoint = _tree(account, query.size)
    if query.old_size > size:
        raise InvalidInput(("old_size", f"must be at most the tree's size, {size}"))
    hashes = _encoded(proofs.prove_consistency(query.old_size, size, account.read_hashes))
    return ConsistencyProof(
        old_size=query.old_size, size=size, hashes=hashes, checkpoint=checkpoint
    )


def _tree(account: AccountView, size: int | None) -> tuple[int, str | None]:
    """Only the whole ledger gets a checkpoint: an earlier size may have another origin."""
    if size is None:
        return account.state.size, checkpoint_of(account)
    if size > account.state.size:
        raise InvalidInput(("size", f"must be at most the ledger's size, {account.state.size}"))
    return size, None


def _encoded(hashes: list[bytes]) -> list[str]:
    return [b64encode(each).decode() for each in hashes]
