"""Every operation, in the order in which they are documented."""

from importlib import import_module

from policy_service.gate.operations import OPERATIONS

_MODULES = {
    "spending": "decisions budgets approvals releases settlements assets",
    "admin": "credentials policies stops keys sessions operator signing_keys",
    "runs": "runs orders leases",
    "alerts": "destinations delivery",
    "views": "history browsing proofs backtests overview metrics",
}
_NAMES = [f"{__package__}.{each}.{name}" for each in _MODULES for name in _MODULES[each].split()]
for _name in _NAMES:
    import_module(_name)

ROUTED = sorted(
    (operation for operation in OPERATIONS.values() if operation.route),
    key=lambda operation: _NAMES.index(operation.function.__module__),
)
