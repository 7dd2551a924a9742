"""`spendgate-client` is the SDK alone, and keeps step with `spendgate`."""

import ast
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SDK = ROOT / "clients/python/spendgate"
WHOLE, CLIENT = (
    tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT, SDK.parent)
)
# Pydantic pins its core to one version, so a bound of ours could only conflict.
DECLARED_AS = {"pydantic-core": "pydantic"}

installed_providers = cache(packages_distributions)


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def imported_distributions(files):
    modules = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module.partition(".")[0])
    providers = installed_providers()
    outside = modules - sys.stdlib_module_names - {"spendgate"}
    found = {canonicalize_name(providers.get(module, [module])[0]) for module in outside}
    return {DECLARED_AS.get(name, name) for name in found}


@pytest.mark.parametrize("field", ["version", "requires-python", "license"])
def test_both_distributions_agree_on(field):
    assert CLIENT["project"][field] == WHOLE["project"][field]


def test_both_distributions_have_the_same_lower_bounds():
    client, whole = CLIENT["project"], WHOLE["project"]
    shared = [
        each for each in whole["dependencies"] if names([each]) <= names(client["dependencies"])
    ]
    assert shared
    assert set(shared) <= set(client["dependencies"])
    # httpx2 and Pydantic bring these.
    assert names(client["dependencies"]) - names(shared) <= {"anyio", "typing-extensions"}
    assert client["optional-dependencies"] == {"x402": whole["optional-dependencies"]["x402"]}
    assert CLIENT["build-system"] == WHOLE["build-system"]


def test_the_client_declares_exactly_what_the_sdk_imports():
    guard = set((SDK / "x402").rglob("*.py"))
    required = names(CLIENT["project"]["dependencies"])
    adapters = set((SDK / "adapters").glob("[!_]*.py"))
    assert imported_distributions(set(SDK.rglob("*.py")) - guard - adapters) == required
    (extra,) = CLIENT["project"]["optional-dependencies"]["x402"]
    assert imported_distributions(guard) <= required | names([extra]) | Requirement(extra).extras


@pytest.mark.parametrize(
    ("adapter", "framework"),
    [
        ("claude_agent", {"claude-agent-sdk"}),
        ("langgraph", {"langchain-core", "langgraph"}),
        ("openai_agents", {"openai-agents"}),
    ],
)
def test_an_adapter_imports_only_its_own_framework(adapter, framework):
    imported = imported_distributions([SDK / "adapters" / f"{adapter}.py"])
    # Several distributions share the langgraph namespace.
    assert {"langgraph" if name.startswith("langgraph") else name for name in imported} == framework
