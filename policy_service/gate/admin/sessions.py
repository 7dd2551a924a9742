"""Signing in to the console. A session does what its key may, and dies with it."""

import secrets

from policy_service.gate.access import (
    READERS,
    hash_secret,
)
from policy_service.gate.account import AccountWriter, moment
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import UnknownKey
from policy_service.rules.windows import DAY_S, MINUTE_S
from policy_service.store import sessions
from spendgate.models import ConsoleLink

SESSION_PREFIX, LINK_PREFIX = "sg_session_", "sg_link_"
SESSION_S = 30 * DAY_S
_LINK_S = 2 * MINUTE_S

declare = Subject("Keys")


@declare.write(Lane.CONTROL, READERS)
def open_session(account: AccountWriter, link: str | None) -> str:
    if link is not None and not _end(account, link):
        raise UnknownKey
    return _add(account, SESSION_PREFIX, SESSION_S)


@declare.write(Lane.CONTROL, READERS)
def close_session(account: AccountWriter, secret: str) -> None:
    _end(account, secret)


@declare.write(Lane.CONTROL, READERS, "POST /v1/console/links", status=201)
def make_console_link(account: AccountWriter) -> ConsoleLink:
    """A one-time link that signs a browser in to the console as the calling key."""
    # In the fragment, which browsers send to no server, proxy or link preview.
    path = f"/console/sign-in#{_add(account, LINK_PREFIX, _LINK_S)}"
    return ConsoleLink(path=path, expires_at=moment(account.wall_s + _LINK_S))


def _add(account: AccountWriter, prefix: str, lasts_s: int) -> str:
    secret = prefix + secrets.token_hex(24)
    key_id = account.caller.key_id
    sessions.add(account.tx, hash_secret(secret), account.id, key_id, account.wall_s, lasts_s)
    return secret


def _end(account: AccountWriter, secret: str) -> bool:
    return sessions.end(account.tx, hash_secret(secret), account.id, account.caller.key_id)
