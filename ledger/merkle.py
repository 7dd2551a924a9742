"""The Merkle tree of RFC 9162, section 2.1.

Appending leaf i completes the subtrees that end at i: the leaf itself, then one for each trailing
1 bit of i. Storing those hashes beside the leaf (two on average) is enough to get any root in a
logarithmic number of reads.
"""

from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple, Self

HASH_BYTES = 32
EMPTY_ROOT = sha256().digest()

HashReader = Callable[[Sequence[int]], Mapping[int, bytes]]
"""Given leaf indexes, returns what `Frontier.append` returned for each."""


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Subtree(NamedTuple):
    """A complete subtree of 2**height leaves."""

    last_leaf: int
    height: int

    def hash_in(self, stored: Mapping[int, bytes]) -> bytes:
        offset = self.height * HASH_BYTES
        return stored[self.last_leaf][offset : offset + HASH_BYTES]


def subtrees(start: int, end: int) -> list[Subtree]:
    """The complete subtrees that make up the tree node over leaves [start, end), left to right."""
    found = []
    while start < end:
        height = (end - start).bit_length() - 1
        start += 1 << height
        found.append(Subtree(start - 1, height))
    return found


def fold(hashes: Sequence[bytes]) -> bytes:
    """The hash of a node, from the hashes of its `subtrees`."""
    if not hashes:
        return EMPTY_ROOT
    root = hashes[-1]
    for left in reversed(hashes[:-1]):
        root = node_hash(left, root)
    return root


class Frontier:
    """The right edge of a tree: all that is needed to append to it and to know its root."""

    def __init__(self, size: int = 0, hashes: Sequence[bytes] = ()) -> None:
        """`hashes` are those of `subtrees(0, size)`."""
        self.size = size
        self._hashes = list(hashes)

    @classmethod
    def load(cls, size: int, read: HashReader) -> Self:
        edge = subtrees(0, size)
        stored = read([subtree.last_leaf for subtree in edge])
        return cls(size, [subtree.hash_in(stored) for subtree in edge])

    def append(self, hashed_leaf: bytes) -> bytes:
        """Add a leaf by its `leaf_hash`. Returns the hashes that it completes, lowest first."""
        completed = top = hashed_leaf
        carries = self.size
        while carries & 1:
            top = node_hash(self._hashes.pop(), top)
            completed += top
            carries >>= 1
        self._hashes.append(top)
        self.size += 1
        return completed

    def root(self) -> bytes:
        return fold(self._hashes)
