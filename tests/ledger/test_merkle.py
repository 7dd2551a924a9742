from hashlib import sha256

from ledger.merkle import Frontier, leaf_hash
from tests.support.shared import public_json


def plain_root(leaves):
    if len(leaves) <= 1:
        return sha256(b"\x00" + leaves[0] if leaves else b"").digest()
    split = max(2**power for power in range(20) if 2**power < len(leaves))
    return sha256(b"\x01" + plain_root(leaves[:split]) + plain_root(leaves[split:])).digest()


def test_roots_match_the_public_vectors():
    vectors = public_json("vectors/merkle_roots.json")
    frontier = Frontier()
    roots = [frontier.root().hex()]
    for leaf in vectors["leaves_hex"]:
        frontier.append(leaf_hash(bytes.fromhex(leaf)))
        roots.append(frontier.root().hex())
    assert roots == vectors["root_hex_by_size"]


def test_a_tree_reloaded_at_every_size_has_the_root_of_the_definition():
    leaves, stored = [], []
    for size in range(130):
        frontier = Frontier.load(size, lambda indexes: {index: stored[index] for index in indexes})
        assert frontier.root() == plain_root(leaves)
        leaves.append(b"leaf %d" % size)
        stored.append(frontier.append(leaf_hash(leaves[-1])))
