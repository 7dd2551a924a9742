import string

import pytest
from nacl.signing import SigningKey

from spendgate import jws
from tests.support.shared import public_json

KEY = SigningKey(b"k" * 32)
TRUSTED = {jws.key_id(KEY.verify_key): KEY.verify_key}
TOKEN = jws.sign(KEY, jws.encode_header(KEY.verify_key, jws.ENTRY_TYPE), b'{"seq":1}').decode()


def test_the_example_of_rfc_8037_is_reproduced():
    vector = public_json("vectors/rfc8037.json")
    key = SigningKey(jws.decode(vector["jwk"]["d"]))
    assert jws.public_key_text(key.verify_key) == vector["jwk"]["x"]
    assert jws.key_id(key.verify_key) == vector["thumbprint"]
    header = jws.encode(vector["protected_header"].encode())
    assert jws.sign(key, header, vector["payload"].encode()).decode() == vector["jws"]


def test_a_token_verifies():
    assert jws.verify(TOKEN, TRUSTED) == (*TRUSTED, jws.ENTRY_TYPE, {"seq": 1})


def test_a_token_has_one_spelling():
    last_letters = string.ascii_letters + string.digits + "-_+/="
    others = {TOKEN[:-1] + letter for letter in last_letters} - {TOKEN}
    others |= {TOKEN + "==", TOKEN + "\n", f" {TOKEN}", TOKEN + ".", TOKEN + "é", ""}
    others |= {TOKEN[:index] + TOKEN[index + 1 :] for index in range(len(TOKEN))}
    for other in others:
        with pytest.raises(jws.BadSignature):
            jws.verify(other, TRUSTED)


@pytest.mark.parametrize(
    "header", ['"alg":"none"', '"alg":"HS256"', '"alg":"EdDSA","crit":["b64"],"b64":false']
)
def test_only_the_gates_own_header_is_accepted(header):
    text = f'{{{header},"kid":"{next(iter(TRUSTED))}","typ":"{jws.ENTRY_TYPE}"}}'
    with pytest.raises(jws.BadSignature):
        jws.verify(jws.sign(KEY, jws.encode(text.encode()), b"{}").decode(), TRUSTED)
