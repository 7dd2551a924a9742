"""Whether a purchase is on a list of domains."""

from collections.abc import Iterable, Iterator


class DomainList:
    """Normalised entries, matched in time that does not grow with their number."""

    __slots__ = ("_entries",)

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = frozenset(entries)

    def covers(self, host: str, port: int) -> bool:
        return host in self._entries or any(
            pattern in self._entries or f"http://{pattern}" in self._entries
            for pattern in _patterns(host, port)
        )

    def covers_plain_http(self, host: str, port: int) -> bool:
        return any(f"http://{pattern}" in self._entries for pattern in _patterns(host, port))


def _patterns(host: str, port: int) -> Iterator[str]:
    """Every entry that would match, but for its scheme."""
    yield "*"
    yield host
    yield f"{host}:{port}"
    while host := host.partition(".")[2]:
        yield f"*.{host}"
        yield f"*.{host}:{port}"
