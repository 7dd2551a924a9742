from base64 import b64decode

import pytest
from nacl.signing import SigningKey, VerifyKey

from ledger.note import BadNote, Checkpoint, open_note, sign_note, verifier_key
from tests.support.shared import public_json

KEY = SigningKey(b"k" * 32)
OTHER_KEY = SigningKey(b"o" * 32)
CHECKPOINT = Checkpoint("spendgate/test", 12, b"r" * 32)
NOTE = CHECKPOINT.sign(KEY)


def test_the_public_notes_open_and_are_reproduced():
    vectors = public_json("vectors/signed_note.json")
    for vector in vectors:
        name, _, encoded = vector["vkey"].split("+", 2)
        key = VerifyKey(b64decode(encoded)[1:])
        assert verifier_key(name, key) == vector["vkey"]
        text = open_note(vector["note"], name, [key])
        assert vector["note"].startswith(f"{text}\n\N{EM DASH} ")
    seed = bytes.fromhex(vectors[-1]["seed_hex"])
    assert sign_note(text, name, SigningKey(seed)) == vectors[-1]["note"]


def test_a_checkpoint_opens_beside_the_signatures_of_strangers():
    text = NOTE.partition("\n\n")[0] + "\n"
    cosignature = sign_note(text, "witness", OTHER_KEY).partition("\n\n")[2]
    assert Checkpoint.open(NOTE + cosignature * 16, [KEY.verify_key]) == CHECKPOINT


@pytest.mark.parametrize(
    "note",
    [
        NOTE.replace("\n12\n", "\n13\n"),
        NOTE.replace("\n", "\r\n"),
        NOTE[:-1],
        NOTE[:-9] + "\n",
        NOTE.partition("\n\n")[0] + "\n\n",
        CHECKPOINT.sign(OTHER_KEY),
        sign_note(NOTE.partition("\n\n")[0].replace("\n12", "\n012") + "\n", "spendgate/test", KEY),
        sign_note(NOTE.partition("\n\n")[0] + "\n", "spendgate/other", KEY),
        "",
    ],
)
def test_a_damaged_checkpoint_is_refused(note):
    with pytest.raises(BadNote):
        Checkpoint.open(note, [KEY.verify_key])
