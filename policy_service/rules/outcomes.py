"""What became of an allow or a lease, and what may still become of it."""

from typing import NamedTuple

from policy_service.rules.records import Records


class Outcome(NamedTuple):
    released_micros: int | None = None
    """What was given back of an allow, or what was left of a lease once it was closed."""
    settled_seq: int | None = None
    """The latest report of an allow's settlement."""
    paid: bool = False

    def takes_report(self, success: bool) -> bool:
        """The first report stands, except that a success may follow a failure."""
        return self.settled_seq is None or (success and not self.paid)

    def bars_release(self, *, whole: bool, exact: bool) -> bool:
        """Under any scheme but exact, a seller who was paid may have taken only a part."""
        return self.paid and (whole or exact)


class Outcomes(Records[int, Outcome]):
    """Outcomes by the `seq` of their allow or lease."""

    def of(self, seq: int) -> Outcome:
        return self.find(seq) or Outcome()
