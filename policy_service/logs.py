"""The server's log: one JSON object a line, on stderr, without secrets."""

import json
import logging
import re
from datetime import UTC, datetime

_SECRETS = re.compile(
    r"(?<=sg_)[a-z]+_[0-9a-f]{8,}|(?<=whsec_)\S+|(?<=://)[^/\s]*@|(?<=password=)\S+"
    r'|(?<="d":")[^"]+'
)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        texts = {"message": record.getMessage()}
        if record.exc_info:
            texts["error"] = self.formatException(record.exc_info)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            **{name: _SECRETS.sub("[hidden]", text) for name, text in texts.items()},
        }
        return json.dumps(line)


class _FewRepeats(logging.Filter):
    """A database that is down fails every batch, and must not fill the disk with its log."""

    def __init__(self) -> None:
        super().__init__()
        self._second, self._seen = 0, set[tuple[str, int]]()

    def filter(self, record: logging.LogRecord) -> bool:
        if int(record.created) != self._second:
            self._second, self._seen = int(record.created), set()
        place = record.pathname, record.lineno
        first = place not in self._seen
        self._seen.add(place)
        return first


def set_up() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.addFilter(_FewRepeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
