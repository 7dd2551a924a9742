"""The bound on the paths and memos that a credential can make the gate keep."""

from collections import Counter

from policy_service.rules.windows import DAY_S

_FREE_BYTES = 256
"""So much with each entry draws on no quota."""
_BYTES_A_DAY = 1024 * 1024
_CUT = "\N{HORIZONTAL ELLIPSIS}"


class TextQuota:
    def __init__(self) -> None:
        self._day, self._used_bytes = 0, Counter[str]()

    def fit(self, credential_id: str, wall_s: int, path: str, memo: str) -> tuple[str, str]:
        """The texts to keep. Past the day's quota they are cut, so that purchases still pass."""
        path_bytes, memo_bytes = len(path.encode()), len(memo.encode())
        if (extra_bytes := path_bytes + memo_bytes - _FREE_BYTES) <= 0:
            return path, memo
        if self._day != wall_s // DAY_S:
            self._day, self._used_bytes = wall_s // DAY_S, Counter()
        self._used_bytes[credential_id] += extra_bytes
        if self._used_bytes[credential_id] <= _BYTES_A_DAY:
            return path, memo
        path = _cut(path, _FREE_BYTES - min(memo_bytes, _FREE_BYTES // 2))
        return path, _cut(memo, _FREE_BYTES - len(path.encode()))


def _cut(text: str, most_bytes: int) -> str:
    if len(encoded := text.encode()) <= most_bytes:
        return text
    return encoded[: most_bytes - len(_CUT.encode())].decode(errors="ignore") + _CUT


def was_kept_as(text: str | None, kept: str | None) -> bool:
    if text is None or kept is None or text == kept:
        return text == kept
    return kept.endswith(_CUT) and text.startswith(kept.removesuffix(_CUT))
