"""The collections of which an account's state is made."""

from collections.abc import Callable
from itertools import islice
from typing import Generic, TypeVar

Name = TypeVar("Name")
Record = TypeVar("Record")


class Records(dict[Name, Record], Generic[Name, Record]):
    """Records by name, which remember what was changed.

    A replay holds them all. A serving gate holds some, and gives `fetch` to find the others, so
    that a record which was never loaded cannot be mistaken for an empty one.
    """

    def __init__(self, fetch: Callable[[Name], Record | None] = lambda _: None) -> None:
        super().__init__()
        self._fetch = fetch
        self.changed: dict[Name, Record] = {}

    def __missing__(self, name: Name) -> Record:
        record = self._fetch(name)
        if record is None:
            raise KeyError(name)
        self[name] = record
        return record

    def find(self, name: Name) -> Record | None:
        try:
            return self[name]
        except KeyError:
            return None

    def add(self, name: Name, record: Record) -> None:
        self[name] = self.changed[name] = record

    def edit(self, name: Name) -> Record:
        record = self.changed[name] = self[name]
        return record

    def take_changes(self) -> dict[Name, Record]:
        changed, self.changed = self.changed, {}
        return changed

    def trim(self, most: int) -> None:
        """Past `most` saved records, forget the older half of them."""
        if (saved := len(self) - len(self.changed)) > most:
            unchanged = (name for name in self if name not in self.changed)
            for name in list(islice(unchanged, saved - most // 2)):
                del self[name]
