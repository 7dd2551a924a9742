"""Real ledgers, and what somebody who holds a signing key can make of them."""

import json
from dataclasses import dataclass, replace
from io import BytesIO

import pytest
from nacl.signing import SigningKey

from ledger.merkle import Frontier, leaf_hash
from ledger.note import Checkpoint
from policy_service.audit.files import Export, write_export
from policy_service.audit.findings import Finding
from policy_service.audit.verify import verify
from policy_service.gate.engine.signer import Signer
from spendgate import jws
from spendgate.trust import TrustedKeys


def signer_of(gate):
    return Signer(SigningKey(jws.decode(json.loads(gate.folder.signing_key.read_text())["d"])))


def stranger():
    return Signer(SigningKey.generate())


def save_keys(account, path):
    path.write_bytes(account.gate.http.get("/.well-known/jwks.json").content)
    return path


@dataclass(frozen=True)
class Ledger:
    entries: list[str]
    checkpoint: str
    signer: Signer
    trusted: TrustedKeys
    signers: tuple[Signer, ...] = ()
    """Of each entry, in a ledger that `signed` made."""

    @classmethod
    def of(cls, account):
        owner = account.owner
        trusted = TrustedKeys.of(owner.key_set())
        return cls(list(owner.entries()), owner.checkpoint(), signer_of(account.gate), trusted)

    @classmethod
    def signed(cls, every):
        """A ledger of these claims, with new signing keys wherever they name one."""
        signer, frontier, entries = stranger(), Frontier(), []
        signers = []
        trusted, origin = TrustedKeys([signer.key.verify_key]), None
        for claims in every:
            successor = signer
            if "public_key" in claims:
                successor = stranger() if entries else signer
                claims = claims | {"public_key": successor.public_key}
            if "checkpoint" in claims:
                note = Checkpoint(origin, len(entries), frontier.root()).sign(signer.key)
                claims = claims | {"checkpoint": note}
            entries.append(signer.sign(claims).decode())
            frontier.append(leaf_hash(entries[-1].encode()))
            signers.append(signer)
            signer, origin = successor, claims["iss"]
        return cls([], "", signer, trusted, tuple(signers)).sealed(entries)

    def __len__(self):
        return len(self.entries)

    def claims(self, seq):
        return jws.unverified_claims(self.entries[seq])

    def last(self, **wanted):
        every = map(self.claims, reversed(range(len(self))))
        return next(claims for claims in every if wanted.items() <= claims.items())

    def but(self, **changes):
        return replace(self, **changes)

    def sealed(self, entries):
        """These entries, under a checkpoint that the signer made for them."""
        frontier = Frontier()
        for entry in entries:
            frontier.append(leaf_hash(entry.encode()))
        origin = jws.unverified_claims(entries[-1])["iss"]
        checkpoint = Checkpoint(origin, len(entries), frontier.root()).sign(self.signer.key)
        return self.but(entries=entries, checkpoint=checkpoint)

    def then(self, *more):
        """With more entries, each properly numbered and signed."""
        last = self.claims(-1)
        envelope = {name: last[name] for name in ("v", "iss", "iat")}
        signed = [
            self.signer.sign(envelope | claims | {"seq": seq}).decode()
            for seq, claims in enumerate(more, len(self))
        ]
        return self.sealed(self.entries + signed)

    def bytes(self):
        file = BytesIO()
        write_export(file, self.entries, self.checkpoint)
        return file.getvalue()

    def save(self, path):
        path.write_bytes(self.bytes())
        return path

    def verify(self, **options):
        return verify(Export(BytesIO(self.bytes())), trusted=self.trusted, **options)

    def fault(self, **options):
        """The number of the check that fails, the first bad entry, and the words."""
        with pytest.raises(Finding) as caught:
            self.verify(**options)
        return caught.value.check.number, caught.value.seq, caught.value.detail


def by_owner(ledger, kind, **claims):
    return {"kind": kind, "by": ledger.last(role="owner")["key_id"], **claims}


def without(claims, *names):
    return {name: value for name, value in claims.items() if name not in names}


def assert_last_fails(ledger, check, words=""):
    found, seq, detail = ledger.fault()
    assert (found, seq) == (check, len(ledger) - 1), detail
    assert words in detail
