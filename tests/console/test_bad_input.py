"""Whatever is typed or pasted, the console answers with a page, and never with a 500."""

from urllib.parse import quote

from policy_service.console.policy_form import LABELS
from tests.api.conftest import shared_gate  # noqa: F401  (on both databases)
from tests.api.routes import Scene
from tests.console.test_pages import GOOD_FORM, ROUTES, Session, filled

UNSTORABLE = ["\x00", "9" * 18, "9999-12-31"]  # PostgreSQL is the stricter about these
ODD = [*UNSTORABLE, "", "9" * 5000, "-1", "1e999", "²", "<b>\u202e?#%"]
ODD += ["0001-01-01", "2027-02-30", "0001-01-01T00:00:00+23:59", "http://[", "1,5"]
QUERIES = {
    "/": ["days", "currency"],
    "/agents": ["name", "cursor"],
    "/ledger": ["show", "agent", "from", "to", "cursor"],
    "/ledger/csv": ["show", "agent", "from", "to"],
    "/limits/versions": ["old", "cursor"],
    "/sign-in": ["back"],
    **{path: ["cursor"] for path in ("/approvals", "/runs", "/alerts", "/keys")},
}
FORMS = {
    "/agents": ["name", "currency", "daily_max", "allowed_domains"],
    "/agents/{agent}/policy": [*LABELS, "version", "repeat_brake.count", "limits.0.window"],
    "/limits": ["currency", "daily_max", "version"],
    "/limits/restore": ["old", "version"],
    "/decisions/{receipt_id}/release": ["amount"],
    "/alerts": ["url", "format"],
    "/keys": ["role", "label", "credential_id"],
    "/freeze": ["back"],
    "/sign-in": ["key"],
}


def test_odd_input_gets_a_page(gate, request):
    scene = Scene(gate)
    owner, faults = Session(gate, scene.keys["owner"]), []

    def check(reply, *what):
        if reply.status_code >= 500 or (reply.is_error and "<h1>" not in reply.text):
            faults.append((reply.status_code, *what, text[:30]))

    for text in UNSTORABLE if "postgres" in request.node.name else ODD:
        for path, names in QUERIES.items():
            for name in names:
                check(owner.http.get(path, params={name: text}), path, name)
        for path, names in FORMS.items():
            for name in names:
                form = GOOD_FORM | {"action": "try", name: text}
                check(owner.post(filled(path, scene), **form), path, name)
        for route in ROUTES:
            if "{" in route.path:
                path = route.path_format.format(
                    **dict.fromkeys(route.param_convertors, quote(text.replace("/", "") or "x"))
                )
                send = owner.post if "POST" in route.methods else owner.http.get
                check(send(path), route.path)
        if text.isascii() and text.isprintable():
            check(owner.post("/freeze", {"origin": text}), "origin")
    assert not faults, str(faults)
