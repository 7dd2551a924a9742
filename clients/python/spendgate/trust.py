"""Which signing keys to believe.

When the gate rotates its key, the old one signs a handover that names the new one. So one trusted
key leads to all the later ones.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from nacl.signing import VerifyKey

from spendgate import jws
from spendgate.models import KeySet

HANDOVER_GRACE_S = 360
"""How long past its handover a key's word still counts: a rotation takes a moment to reach every
ledger, and the key's last allows live a minute."""


class Retirement(NamedTuple):
    at_s: int
    successor_id: str


class TrustedKeys:
    def __init__(self, keys: Iterable[VerifyKey] = ()) -> None:
        self.by_id = {jws.key_id(key): key for key in keys}
        self.retired: dict[str, Retirement] = {}

    @classmethod
    def of(cls, key_set: KeySet) -> "TrustedKeys":
        """Trust every key of a set."""
        return cls(jws.parse_public_key(key.x) for key in key_set.keys).following(key_set)

    def following(self, key_set: KeySet) -> "TrustedKeys":
        """These keys, and those of a set that they handed over to. The set is not trusted."""
        known = TrustedKeys(self.by_id.values())
        known.retired = dict(self.retired)
        pending = [key.handover for key in reversed(key_set.keys) if key.handover]
        while followed := [handover for handover in pending if known._follow(handover)]:
            pending = [handover for handover in pending if handover not in followed]
        return known

    def _follow(self, handover: str) -> bool:
        try:
            old_id, token_type, claims = jws.verify(handover, self.by_id)
        except jws.BadSignature:
            return False
        match claims:
            # A key hands over once. A second handover could only come from a thief.
            case {"public_key": str(text), "iat": int(at_s)} if (
                token_type == jws.HANDOVER_TYPE and old_id not in self.retired
            ):
                try:
                    key = jws.parse_public_key(text)
                except ValueError:
                    return True  # it leads nowhere
                self.by_id[jws.key_id(key)] = key
                self.retired[old_id] = Retirement(at_s, jws.key_id(key))
        return True

    def verify(self, token: str) -> jws.Verified:
        verified = jws.verify(token, self.by_id)
        self.check_in_office(verified.key_id, verified.claims)
        return verified

    def check_in_office(self, key_id: str, claims: Mapping[str, Any]) -> None:
        """Raises if the key was retired before these claims. It may still name its successor."""
        retirement = self.retired.get(key_id)
        if retirement is None:
            return
        if claims.get("kind") in ("signing_key_rotated", "ledger_restored"):
            in_office = (
                jws.key_id(jws.parse_public_key(claims["public_key"])) == retirement.successor_id
            )
        else:
            in_office = (
                max(claims["iat"], claims.get("exp", 0)) <= retirement.at_s + HANDOVER_GRACE_S
            )
        if not in_office:
            raise jws.BadSignature("it is signed by a key that had been retired")
