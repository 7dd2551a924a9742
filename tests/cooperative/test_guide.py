import pytest

from tests.test_manual import block


@pytest.fixture
def example(agent, monkeypatch):
    """The names of the guide's main example, once it has run with a model that repeats itself."""
    monkeypatch.setenv("SPENDGATE_URL", agent.account.gate.url)
    monkeypatch.setenv("SPENDGATE_AGENT_KEY", agent.key)
    monkeypatch.setenv("SPENDGATE_OWNER_KEY", agent.account.owner_key)
    names = {"__name__": "__main__"}
    exec(block("docs/stopping.md", "def work("), names)
    return names


def test_the_main_example_is_stopped_by_its_guard(capsys, example, account):
    assert capsys.readouterr().out == "searching\nsearching\nstopped: guard_max_repeats\n"
    assert [(run.status, run.code) for run in account.owner.runs()] == [
        ("canceled", "guard_max_repeats")
    ]


def test_the_guides_own_test_passes(example, account):
    exec(block("docs/stopping.md", "def test_"), example)
    example["test_a_stop_keeps_the_next_tool_from_running"]()
    assert next(account.owner.runs()).code == "remote_cancel"
