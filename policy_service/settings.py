"""What the operator chooses when starting a gate."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    alert_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    """Where alerts may go although it is not public, and over plain http too."""
    sends_alerts: bool = True
    """False for a gate that a command opens for a moment. Its alerts wait for the real one."""
    keeps_house: bool = True
    """False while a backup is restored, when the gate must write nothing of its own accord."""


@dataclass(frozen=True)
class Listening:
    host: str = "127.0.0.1"
    port: int = 0
    """0 takes any free one."""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    metrics_port: int | None = None


BRIEFLY = Settings(sends_alerts=False)
