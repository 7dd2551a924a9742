"""The `spendgate` command."""

from pathlib import Path

import typer

from policy_service.folder import DEFAULT_DATA_DIR, DataFolder

app = typer.Typer()


@app.callback()
def spendgate() -> None:
    """A payment gate for AI agents."""


@app.command()
def serve(data_dir: Path = DEFAULT_DATA_DIR, host: str = "127.0.0.1", port: int = 8402) -> None:
    """Serve the gate."""
    from policy_service.server import Server

    Server(DataFolder(data_dir), host, port, lambda serving: print(serving.url)).run()


def main() -> None:
    app()
