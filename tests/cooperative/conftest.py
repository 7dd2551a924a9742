import os

import pytest

from tests.cooperative.stand_in import LoopingModel


@pytest.fixture
def model(monkeypatch):
    """The frameworks, and programs that they start, see this model and no other setting."""
    with LoopingModel() as model:
        for name in os.environ.keys() - {"PATH", "HOME", "CI", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        settings = {
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "stand-in",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "stand-in",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "HTTP_PROXY": model.url,
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield model
    assert model.hosts_asked_for == []
