import copy

import pytest
import schemathesis
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from policy_service.api.app import openapi_yaml
from tests.api.checks import claims_of, ok
from tests.api.routes import DOCUMENT, OPERATIONS, TOKEN, Scene
from tests.support.shared import REPOSITORY

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_the_committed_document_is_the_apps_own(gate):
    committed = (REPOSITORY / "openapi.yaml").read_text(encoding="utf-8")
    stale = committed != openapi_yaml()
    assert not stale, "run: python -m policy_service.api.app > openapi.yaml"
    assert yaml.load(committed, yaml.CSafeLoader) == ok(gate.http.get("/openapi.json"))


def examples(part, media_type="application/json"):
    return {name: each["value"] for name, each in part["content"][media_type]["examples"].items()}


@pytest.mark.parametrize(
    "route", [each for each in OPERATIONS if "requestBody" in OPERATIONS[each]]
)
def test_every_example_request_is_accepted(request, new_database, route):
    # An account's name is taken for the whole gate.
    gate = request.getfixturevalue("own_gate" if "operator" in route else "gate")
    method, path = route.split()
    for body in examples(OPERATIONS[route]["requestBody"]).values():
        account = gate.new_account()
        agent = account.agent("first")
        keys = {"owner": account.owner_key, "agent": agent.key, "operator": gate.operator_key}
        key = keys[OPERATIONS[route]["x-roles"][0]]
        receipt_id = agent.ask().json()["receipt_id"]
        if "receipt_id" in body:
            body = body | {"receipt_id": receipt_id}
        account.owner.set_asset(**TOKEN, currency="USD", decimals=6)
        reply = gate.call(
            key,
            method,
            path.format(id=agent.id, receipt_id=receipt_id, **agent.run_with_lease()),
            json=body,
        )
        assert reply.is_success, reply.text


def test_the_example_replies_are_what_a_gate_answers(gate, clock):
    responses = OPERATIONS["POST /v1/authorize_spend"]["responses"]
    allow, deny = examples(responses["200"])["allow"], examples(responses["403"])["deny"]
    clock.set(claims_of(allow["receipt"])["iat"])
    agent = gate.new_account().agent()
    replies = [agent.ask().json() for _ in range(6)]
    unique = dict.fromkeys(["receipt", "receipt_id", "iss", "by", "credential_id"])
    for example, real in [(allow, replies[0]), (deny, replies[5])]:
        assert example | unique == real | unique
        assert claims_of(example["receipt"]) | unique == claims_of(real["receipt"]) | unique
    problems = examples(responses["422"], "application/problem+json")
    assert problems["problem"] == agent.ask(amount="0").json()


@pytest.fixture(scope="module")
def schema():
    schema = schemathesis.openapi.from_dict(copy.deepcopy(DOCUMENT))
    schema.config.generation.update(with_security_parameters=False)  # keep the real key
    return schema


@pytest.mark.parametrize("route", OPERATIONS)
def test_generated_requests_get_no_server_error_and_no_reply_outside_the_schema(
    gate, schema, route
):
    method, path = route.split()
    operation, documented = schema[path][method], OPERATIONS[route]
    scene = Scene(gate)
    key = scene.keys[documented.get("x-roles", ["owner"])[0]]
    real_ids = {name: value for name, value in scene.ids.items() if f"{{{name}}}" in path}

    def check(case):
        headers = {"Authorization": f"Bearer {key}"}
        return case.call_and_validate(base_url=gate.url, headers=headers, checks=CHECKS)

    good = scene.call(route, key)
    assert good.is_success
    operation.Case(path_parameters=real_ids).validate_response(good, checks=CHECKS)
    if not {"parameters", "requestBody"} & documented.keys():
        return

    modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

    @settings(max_examples=10, phases=[Phase.generate])
    @given(st.one_of(modes), st.booleans())
    def fuzz(case, made_up_ids):
        if isinstance(case.query, dict):
            case.query.pop("seen", None)  # or the gate would hold the request
        if not made_up_ids:
            case.path_parameters = real_ids
        check(case)

    fuzz()
