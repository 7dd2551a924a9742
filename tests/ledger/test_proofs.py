from base64 import b64decode

import pytest

from ledger.merkle import Frontier, leaf_hash
from ledger.proofs import (
    BadProof,
    check_consistency,
    check_inclusion,
    frontier_before,
    prove_consistency,
    prove_inclusion,
)
from tests.ledger.test_merkle import plain_root
from tests.support.shared import public_json

LEAVES = [b"leaf %d" % index for index in range(100)]
ROOTS = [plain_root(LEAVES[:size]) for size in range(101)]
_frontier = Frontier()
STORED = [_frontier.append(leaf_hash(leaf)) for leaf in LEAVES]


def read(indexes):
    assert len(indexes) <= 2 * len(LEAVES).bit_length()
    return {index: STORED[index] for index in indexes}


def damaged(proof):
    for index, good in enumerate(proof):
        yield [*proof[:index], bytes([good[0] ^ 1]) + good[1:], *proof[index + 1 :]]
        yield proof[:index] + proof[index + 1 :]
    yield [*proof, ROOTS[1]]


def passes(check, *args):
    try:
        check(*args)
    except BadProof:
        return False
    return True


def test_every_proof_of_every_small_tree_checks_and_no_damaged_one_does():
    for size in range(1, 101):
        for index in range(size):
            inclusion = leaf_hash(LEAVES[index]), index, size, ROOTS[size]
            proof = prove_inclusion(index, size, read)
            check_inclusion(*inclusion, proof)
            assert not any(passes(check_inclusion, *inclusion, bad) for bad in damaged(proof))
            assert frontier_before(index, size, proof).root() == ROOTS[index]

            old_size = index + 1
            sizes = old_size, ROOTS[old_size], size, ROOTS[size]
            proof = prove_consistency(old_size, size, read)
            check_consistency(*sizes, proof)
            assert not any(passes(check_consistency, *sizes, bad) for bad in damaged(proof))
            assert not passes(check_consistency, old_size, ROOTS[index], size, ROOTS[size], proof)


@pytest.mark.parametrize(
    ("name", "check", "fields"),
    [
        ("inclusion", check_inclusion, ["leafHash", "leafIdx", "treeSize", "root"]),
        ("consistency", check_consistency, ["size1", "root1", "size2", "root2"]),
    ],
)
def test_the_public_vectors(name, check, fields):
    cases = public_json(f"vectors/merkle_{name}.json")
    assert len(cases) == 98
    for case in cases:
        args = [case[f] if isinstance(case[f], int) else b64decode(case[f] or "") for f in fields]
        proof = [b64decode(each) for each in case["proof"] or []]
        assert passes(check, *args, proof) != case["wantErr"], case["name"]
