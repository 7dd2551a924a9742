"""Editing, trying, comparing and restoring policies: an agent's, or the account's."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from starlette.responses import Response

from policy_service.console.policy_form import carried_over, changes_in, form_of, labelled
from policy_service.console.visit import Pages, Visit, go_to, status_of, whole_number
from policy_service.gate.admin import credentials, policies, stops
from policy_service.gate.operations import Operation
from policy_service.gate.refusals import Conflict
from policy_service.gate.views import backtests
from policy_service.policies.fields import FIELDS, Field
from spendgate.errors import InvalidInput
from spendgate.models import (
    AccountBacktestInput,
    AccountPolicy,
    AccountPolicyChange,
    AccountPolicyVersion,
    Backtest,
    BacktestInput,
    PolicyChange,
    PolicyInput,
    PolicyVersion,
)
from spendgate.models.fields import validated
from spendgate.models.policy import SharedChange

pages = Pages()

_BACKTEST_DAYS = 30
_LISTED_VERSIONS = 20


@dataclass(frozen=True)
class _EditedPolicy:
    """The policy that a page is about: an agent's or, with no agent, the account's."""

    visit: Visit
    agent: str | None
    name: str
    version: int
    revoked: bool = False

    @classmethod
    async def find(cls, visit: Visit, agent: str | None) -> "_EditedPolicy":
        if agent is None:
            version = (await visit.run(stops.get_account)).policy_version
            return cls(visit, None, "Shared limits", version or 0)
        found = await visit.run(credentials.get_credential, agent)
        revoked = found.state == "revoked"
        return cls(visit, found.credential_id, found.name, found.policy_version or 0, revoked)

    @property
    def changeable(self) -> bool:
        return self.visit.may(policies.change_spend_policy) and not self.revoked

    @property
    def path(self) -> str:
        return "/limits" if self.agent is None else f"/agents/{self.agent}/policy"

    async def read(self, version: int) -> PolicyVersion | AccountPolicyVersion:
        if self.agent is None:
            return await self.visit.run(policies.get_account_policy_version, version)
        return await self.visit.run(policies.get_policy_version, self.agent, version)

    async def policy(self, version: int) -> AccountPolicy | None:
        return (await self.read(version)).policy if version else None

    async def draft(self, change: dict[str, Any]) -> AccountPolicy:
        model: type[SharedChange] = AccountPolicyChange if self.agent is None else PolicyChange
        wanted = validated(model, change)
        return await self.visit.run(policies.draft_policy, self.agent, wanted)

    async def backtest(self, change: dict[str, Any]) -> Backtest:
        draft = {"change": change, "since": datetime.now(UTC) - timedelta(days=_BACKTEST_DAYS)}
        run = self.visit.run
        if self.agent is None:
            return await run(
                backtests.backtest_account_policy, validated(AccountBacktestInput, draft)
            )
        return await run(
            backtests.backtest_spend_policy, self.agent, validated(BacktestInput, draft)
        )

    async def save(self, fields: dict[str, Any], *, whole: bool) -> Response:
        run = self.visit.run
        if self.agent is None:
            save: Operation[[AccountPolicyChange], Any] = (
                policies.set_account_policy if whole else policies.change_account_policy
            )
            await run(save, validated(AccountPolicyChange, fields))
        elif whole:
            await run(policies.set_spend_policy, self.agent, validated(PolicyInput, fields))
        else:
            await run(policies.change_spend_policy, self.agent, validated(PolicyChange, fields))
        return go_to(f"{self.path}/versions" if self.agent is None else f"/agents/{self.agent}")

    async def editor(self, form: dict[str, str], status: int = 200, **content: Any) -> Response:
        content = {"error": None, "draft": None, "backtest": None, "untried": None} | content
        return await self.visit.page("policy.html", status, subject=self, form=form, **content)

    def fields_in(self, section: str) -> list[Field]:
        """The fields of a section that can be edited. An agent keeps its first currency."""
        fixed = "currency" if self.agent and self.version else None
        found = (f for f in FIELDS.values() if f.form.section == section and f.name != fixed)
        return [field for field in found if self.agent or field.shared]


def _number(text: str | None, default: int) -> int:
    return default if text is None else whole_number("version", text)


@pages.get("/limits")
@pages.get("/agents/{agent}/policy")
async def edit(visit: Visit, agent: str | None = None) -> Response:
    subject = await _EditedPolicy.find(visit, agent)
    form = {"currency": "USD"} | form_of(await subject.policy(subject.version))
    return await subject.editor(form | {"version": str(subject.version)})


@pages.post("/limits")
@pages.post("/agents/{agent}/policy")
async def try_or_save(visit: Visit, agent: str | None = None) -> Response:
    subject, form = await _EditedPolicy.find(visit, agent), visit.form
    version = _number(form.get("version"), subject.version)
    before = await subject.policy(version)
    change = changes_in(form, form_of(before), shared=agent is None)
    present, saving = await subject.policy(subject.version), form.get("action") == "save"
    # The form stays open under its preview, so it may have been edited since.
    previewed, again = sha256(repr(change).encode()).hexdigest(), None
    if version != subject.version:
        form = carried_over(form, change, form_of(present)) | {"version": str(subject.version)}
        again = "The policy changed while you edited it. These are your edits on the new version."
    elif saving and form.get("previewed", previewed) != previewed:
        again = "You edited the form after its preview. This is what it would do now."
    try:
        if saving and not again:
            return await subject.save(change | {"expected_version": version}, whole=False)
        tried: dict[str, Any] = {"draft": await subject.draft(change), "previewed": previewed}
    except (InvalidInput, Conflict) as error:
        return await subject.editor(form, status_of(error), error=labelled(error))
    try:
        tried["backtest"] = await subject.backtest(change)
    except Conflict as too_long:
        tried["untried"] = str(too_long)
    if again:
        return await subject.editor(form, 409, before=present, error=f"Not saved. {again}", **tried)
    return await subject.editor(form, before=present, **tried)


@pages.get("/limits/versions")
@pages.get("/agents/{agent}/policy/versions")
async def show_versions(visit: Visit, agent: str | None = None) -> Response:
    subject = await _EditedPolicy.find(visit, agent)
    newest = min(_number(visit.query.get("cursor"), subject.version), subject.version)
    numbers = range(newest, max(0, newest - _LISTED_VERSIONS - 1), -1)
    old = _number(visit.query.get("old"), 0)
    return await visit.page(
        "versions.html",
        subject=subject,
        versions=[await subject.read(number) for number in numbers],
        listed=_LISTED_VERSIONS,
        old=await subject.read(old) if old else None,
        present=await subject.policy(subject.version),
    )


@pages.post("/limits/restore")
@pages.post("/agents/{agent}/policy/restore")
async def restore(visit: Visit, agent: str | None = None) -> Response:
    subject = await _EditedPolicy.find(visit, agent)
    old = (await subject.read(_number(visit.form.get("old"), 0))).policy.model_dump(mode="json")
    seen = _number(visit.form.get("version"), subject.version)
    return await subject.save(old | {"expected_version": seen}, whole=True)
