"""Inclusion and consistency proofs (RFC 9162, sections 2.1.3 and 2.1.4).

Making one takes a single read of O(log n) stored hashes.
"""

from collections.abc import Sequence

from ledger.merkle import HASH_BYTES, Frontier, HashReader, fold, node_hash, subtrees

Span = tuple[int, int]
"""The tree node over the leaves [start, end)."""


class BadProof(ValueError):
    """The proof does not show what it should."""


def _descend(leaf: int, size: int, *, stop_early: bool) -> tuple[Span, list[Span]]:
    """Walk from the root towards a leaf. Returns the node reached and its siblings, deepest first.

    With `stop_early`, the walk ends at the first node whose last leaf it is.
    """
    start, end, siblings = 0, size, []
    while end - start > 1 and not (stop_early and end == leaf + 1):
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if leaf < middle:
            siblings.append((middle, end))
            end = middle
        else:
            siblings.append((start, middle))
            start = middle
    return (start, end), siblings[::-1]


def _hashes_of(spans: Sequence[Span], read: HashReader) -> list[bytes]:
    parts = [subtrees(*span) for span in spans]
    stored = read([subtree.last_leaf for part in parts for subtree in part])
    return [fold([subtree.hash_in(stored) for subtree in part]) for part in parts]


def _inclusion_spans(index: int, size: int) -> list[Span]:
    if not 0 <= index < size:
        raise BadProof(f"a tree of {size} leaves has no leaf {index}")
    return _descend(index, size, stop_early=False)[1]


def _consistency_spans(old_size: int, size: int) -> list[Span]:
    if not 0 < old_size <= size:
        raise BadProof(f"a tree of {size} leaves cannot extend one of {old_size}")
    reached, siblings = _descend(old_size - 1, size, stop_early=True)
    # A node that starts at zero is the old root, which the verifier has.
    return siblings if reached[0] == 0 else [reached, *siblings]


def _paired(spans: list[Span], proof: Sequence[bytes]) -> list[tuple[Span, bytes]]:
    if len(proof) != len(spans) or any(len(each) != HASH_BYTES for each in proof):
        raise BadProof(f"it must have {len(spans)} hashes of {HASH_BYTES} bytes")
    return list(zip(spans, proof, strict=True))


def prove_inclusion(index: int, size: int, read: HashReader) -> list[bytes]:
    return _hashes_of(_inclusion_spans(index, size), read)


def check_inclusion(
    hashed_leaf: bytes, index: int, size: int, root: bytes, proof: Sequence[bytes]
) -> None:
    top = hashed_leaf
    for (start, _), sibling in _paired(_inclusion_spans(index, size), proof):
        top = node_hash(top, sibling) if start > index else node_hash(sibling, top)
    if top != root or len(hashed_leaf) != HASH_BYTES:
        raise BadProof("it does not lead to the root")


def prove_consistency(old_size: int, size: int, read: HashReader) -> list[bytes]:
    return _hashes_of(_consistency_spans(old_size, size), read)


def check_consistency(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> None:
    steps = _paired(_consistency_spans(old_size, size), proof)
    old = new = old_root
    if steps and steps[0][0][1] == old_size:
        old = new = steps.pop(0)[1]
    for (start, _), sibling in steps:
        if start >= old_size:
            new = node_hash(new, sibling)
        else:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
    if (old, new) != (old_root, root):
        raise BadProof("it does not lead from the old root to the new one")


def frontier_before(index: int, size: int, proof: Sequence[bytes]) -> Frontier:
    """The tree as it was before a leaf, from that leaf's inclusion proof. Check its root."""
    steps = _paired(_inclusion_spans(index, size), proof)
    return Frontier(index, [sibling for (start, _), sibling in reversed(steps) if start < index])
