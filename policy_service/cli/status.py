"""`spendgate status`: the state of the gate, the account and its agents."""

import typer

from policy_service.cli.agent import show_agents
from policy_service.cli.connection import Need, connect
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import say, say_json
from policy_service.cli.stops import describe_stop
from policy_service.policies.words import usage_in_words

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Show whether the gate is up, the account's state and what each agent has left.

    Example: spendgate status
    """
    with connect(data_dir, Need.READ) as link:
        account = link.owner.account()
        agents = list(link.owner.credentials())
    if as_json:
        say_json({**link.as_json(), "account": account, "agents": agents})
    else:
        if link.gate_down and link.folder.postgres_url():
            say(
                f"Gate     none is serving from {link.folder.path}; other replicas may be", "yellow"
            )
        elif link.gate_down:
            say(f"Gate     down, so no agent can pay; read from {link.folder.path}", "yellow")
        else:
            say(f"Gate     serving at {link.url}")
        if account.stop is None:
            say(f"Account  {account.name}: active")
        else:
            say(f"Account  {account.name}: frozen {describe_stop(account.stop)}", "cyan")
        for usage in account.usage:
            say(f"Shared   {usage_in_words(usage)}")
        say(f"Ledger   {account.ledger_size:,} entries")
        say()
        show_agents(agents)
