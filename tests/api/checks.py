"""Reading the gate's answers as an outsider does, with none of its own code."""

from base64 import b64decode, b64encode
from datetime import datetime
from decimal import Decimal
from hashlib import sha256

import jwt

AUTHORIZE = "/v1/authorize_spend"
HOUR_S = 3600
DAY_S = 24 * HOUR_S


def unix_s(rfc3339):
    return int(datetime.fromisoformat(rfc3339).timestamp())


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def ledger(account):
    return [claims_of(token) for token in account.owner.entries()]


def allowed_total(entries):
    return sum(Decimal(entry["amount"]) for entry in entries if entry.get("decision") == "allow")


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def problem(reply, status, code=None):
    """The body of an RFC 9457 problem with this status."""
    body = ok(reply, status)
    assert reply.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    assert body["type"] == f"urn:spendgate:problem:{code or body['code']}"
    assert body["title"] and body["detail"]
    return body


def blamed(reply):
    """The fields that a 422 names, each of which its detail names too."""
    body = problem(reply, 422, "invalid_request")
    assert all(f"{each['field']}: {each['message']}" in body["detail"] for each in body["errors"])
    return [each["field"] for each in body["errors"]]


def budget(agent):
    return ok(agent.account.gate.call(agent.key, "GET", "/v1/budget"))


def ask_raw(agent, content, **options):
    return agent.account.gate.call(agent.key, "POST", AUTHORIZE, content=content, **options)


def merkle_root(tokens):
    """The tree hash of RFC 9162, computed the slow and plain way."""
    if len(tokens) == 1:
        return sha256(b"\x00" + tokens[0].encode("ascii")).digest()
    split = 1 << (len(tokens) - 1).bit_length() - 1
    return sha256(b"\x01" + merkle_root(tokens[:split]) + merkle_root(tokens[split:])).digest()


def checked_entries(account):
    """The account's entries, once its signed checkpoint is shown to cover exactly those."""
    tokens = list(account.owner.entries())
    text, _, signature_line = account.owner.checkpoint().partition("\n\n")
    origin = claims_of(tokens[0])["iss"]
    assert text.split("\n") == [origin, str(len(tokens)), b64encode(merkle_root(tokens)).decode()]

    dash, name, encoded = signature_line.removesuffix("\n").split(" ")
    key = jwt.PyJWK(account.owner.key_set().keys[0].model_dump()).key
    key_id = sha256(origin.encode() + b"\n\x01" + key.public_bytes_raw()).digest()[:4]
    assert (dash, name, b64decode(encoded)[:4]) == ("\N{EM DASH}", origin, key_id)
    key.verify(b64decode(encoded)[4:], f"{text}\n".encode())
    return tokens
