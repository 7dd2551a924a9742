"""Which gate a command talks to, and with which key."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import httpx2

from policy_service.cli.errors import Failure, Misuse
from policy_service.cli.local import data_folder, first_answering, live_gates, opened, setting
from policy_service.cli.options import at_terminal
from policy_service.cli.output import warn
from policy_service.folder import DataFolder, Serving
from spendgate import GateUnavailable, Owner, RequestRefused, hosts
from spendgate._owner import KEY_VARIABLES
from spendgate.models import AccountSummary, Page
from spendgate.models.fields import parse_field

AGENT_KEY = "SPENDGATE_AGENT_KEY"


class Need(Enum):
    """What a command does, which settles the keys that it may fall back on."""

    READ = auto()
    STOP = auto()
    FREEZE = auto()
    """A stop for which an agent's own key is the last resort."""
    CHANGE = auto()
    OPERATE = auto()
    """A read with the operator's key, which only the folder has."""


@dataclass(frozen=True)
class Link:
    owner: Owner
    key_source: str
    """The variable or file that the key came from."""
    folder: DataFolder
    gate_down: bool
    tls_url: str | None = None

    @property
    def url(self) -> str | None:
        """The gate's lasting address, which a stopped gate does not have."""
        return None if self.gate_down else self.tls_url or self.owner.url

    @property
    def place(self) -> str:
        if self.gate_down:
            return f"the stopped gate in {self.folder.path}"
        return f"the gate at {self.url}"

    def as_json(self) -> dict[str, object]:
        """Which gate answered, for `--json`."""
        data_dir = self.folder.path if self.gate_down else None
        return {"gate": {"serving": not self.gate_down, "url": self.url, "data_dir": data_dir}}

    def folders_url(self) -> str | None:
        """Where the folder's own keys may be sent, if this link is to the folder's gate."""
        if self.gate_down:
            return self.owner.url
        serving = _live_gate(self.folder, self.owner.url)
        return serving.url if serving and _names(self.owner.url, serving) else None


class _OrAsOperator(httpx2.HTTPTransport):
    """If the gate on this machine refuses a stop's key, this sends it again with the operator's."""

    def __init__(self, serving: Serving, key_source: str) -> None:
        super().__init__(verify=False)  # it speaks plain http, on loopback
        self._serving, self._key_source = serving, key_source

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        response = super().handle_request(request)
        if (
            response.status_code != 401
            or request.method != "POST"
            or not self._is_for_first_account()
        ):
            return response
        response.close()
        warn(f"The key from {self._key_source} no longer works, so this uses the operator's key.")
        request.headers["authorization"] = f"Bearer {self._serving.operator_key}"
        return super().handle_request(request)

    def _is_for_first_account(self) -> bool:
        """The operator stops the first account, and a variable's key may have been another's."""
        if self._key_source not in KEY_VARIABLES:
            return True
        with Owner(self._serving.url, self._serving.operator_key, allow_http=True) as operator:
            return (
                len(operator.request("GET", "/v1/operator/accounts", Page[AccountSummary]).items)
                == 1
            )


def read_owner_key(folder: DataFolder) -> str:
    return folder.owner_key.read_text(encoding="utf-8-sig", errors="replace").strip()


@contextmanager
def connect(data_dir: Path | None, need: Need, *, open_stopped: bool = True) -> Iterator[Link]:
    """A client for the gate that the user means. See "Finding the gate" in docs/command.md."""
    folder, url = data_folder(data_dir), setting("SPENDGATE_URL")
    if need is Need.OPERATE and data_dir is not None:
        url = None
    variable = None if need is Need.OPERATE else next(filter(setting, KEY_VARIABLES), None)
    agent_variable = AGENT_KEY if need is Need.FREEZE and setting(AGENT_KEY) else None

    is_stop = need in (Need.STOP, Need.FREEZE)

    with ExitStack() as stack:
        gate_down, serving = False, None
        if url and not _means_folder(url, folder, has_key=variable is not None):
            source = variable or agent_variable
            if source is None:
                raise Misuse(
                    f"SPENDGATE_URL is {url}, which is not the gate in {folder.path}, so that "
                    "folder's keys are not sent there. Give that gate's --data-dir"
                    + ("." if need is Need.OPERATE else ", or set SPENDGATE_OWNER_KEY.")
                )
            named = (each for each in folder.servings() if _same_address(url, each.url))
            local = next(named, None) if is_stop and variable and folder.has_gate else None
            fallback = None if local is None else _OrAsOperator(local, source)
            owner = Owner(url, os.environ[source], transport=fallback)
        else:
            if not folder.has_gate:
                raise no_gate(folder)
            source = variable or str(folder.owner_key)
            key = os.environ[variable] if variable else _file_key(folder, need)
            serving = _live_gate(folder, url)
            if serving is None and not open_stopped:
                raise GateUnavailable(f"The gate in {folder.path} is down.")
            if serving is None:
                serving, gate_down = stack.enter_context(opened(folder))
            # Its address is on this machine, whichever interface it listens on.
            fallback = _OrAsOperator(serving, source) if is_stop and key else None
            owner = Owner(
                serving.url, key or serving.operator_key, allow_http=True, transport=fallback
            )
        link = Link(
            stack.enter_context(owner),
            source,
            folder,
            gate_down,
            serving.tls_url if serving else None,
        )
        if url and serving and (gate_down or not _names(url, serving)):
            _check_stand_in(link, url)
        try:
            yield link
        except RequestRefused as error:
            if error.status != 401:
                raise
            refusal = f"The key from {source} is unknown to {link.place}, or revoked."
            if source == str(folder.owner_key):
                refusal += " `spendgate account reset-owner-key` makes a new one."
            raise Failure(refusal) from None


def no_gate(folder: DataFolder) -> GateUnavailable:
    return GateUnavailable(
        f"No gate is serving from {folder.path}. Start one with `spendgate serve`, or name yours "
        "with --data-dir or SPENDGATE_URL."
    )


def _file_key(folder: DataFolder, need: Need) -> str | None:
    if need is Need.OPERATE:
        return None
    if need is Need.CHANGE and not at_terminal():
        raise Misuse(
            f"{folder.owner_key} is used for changes only at a terminal. In a script, set "
            "SPENDGATE_OWNER_KEY to the key in that file."
        )
    key = read_owner_key(folder) if folder.owner_key.exists() else ""
    if need in (Need.STOP, Need.FREEZE) and not (key.isascii() and key.isprintable() and key):
        return None
    if not key:
        raise Misuse(
            f"{folder.owner_key} is missing or empty. Set SPENDGATE_OWNER_KEY, or make a new key "
            "with `spendgate account reset-owner-key`."
        )
    return key


def _means_folder(url: str, folder: DataFolder, *, has_key: bool) -> bool:
    """Whether to go through the folder, although SPENDGATE_URL is set."""
    target = parse_field("SPENDGATE_URL", hosts.parse_url, url)
    vacant = hosts.is_loopback(target.host) and _refuses_connections(target)
    if has_key and not vacant:
        return False
    serving = _live_gate(folder, url)
    if not vacant:
        return _names(url, serving)
    if serving is not None and not _names(url, serving):
        raise GateUnavailable(
            f"Nothing answers at SPENDGATE_URL ({url}). The gate in {folder.path} is at "
            f"{serving.url}; if you mean that one, unset SPENDGATE_URL."
        )
    if not folder.has_gate:
        raise GateUnavailable(
            f"Nothing answers at SPENDGATE_URL ({url}). To reach a stopped gate, give its "
            "--data-dir."
        )
    return True


def _check_stand_in(link: Link, url: str) -> None:
    pinned = setting("SPENDGATE_PUBLIC_KEY")
    if pinned and pinned not in [key.x for key in link.owner.key_set().keys]:
        raise GateUnavailable(
            f"Nothing answers at SPENDGATE_URL ({url}), and SPENDGATE_PUBLIC_KEY shows that "
            f"{link.folder.path} holds a different gate. Give the right --data-dir."
        )
    warn(
        f"Nothing answers at SPENDGATE_URL ({url}). Using {link.place} instead; "
        "no other gate is affected."
    )


def _refuses_connections(target: hosts.Target) -> bool:
    try:
        socket.create_connection((target.host.strip("[]"), target.port), timeout=3).close()
    except OSError as error:
        return not isinstance(error, TimeoutError)  # a slow gate is busy, not gone
    return False


def _live_gate(folder: DataFolder, url: str | None) -> Serving | None:
    """Of the folder's replicas, the one at `url` if there is one."""
    gates = live_gates(folder)
    named = (each for each in gates if url and _names(url, each))
    return next(named, None) or first_answering(folder, gates)


def _names(url: str, serving: Serving | None) -> bool:
    if serving is None:
        return False
    return any(_same_address(url, each) for each in (serving.url, serving.tls_url) if each)


def _same_address(*urls: str) -> bool:
    targets = (hosts.parse_url(url.rstrip("/")) for url in urls)
    return len({t._replace(host="127.0.0.1") if t.host == "localhost" else t for t in targets}) == 1
