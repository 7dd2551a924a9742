"""The pure core: `decide` judges a purchase, and `apply` folds a ledger entry into the state.

Neither does I/O or reads a clock, so serving a gate and replaying its ledger run the same code.

Released rules are frozen, since old ledgers must replay exactly. They import nothing of the project
but `spendgate.canonical`. A change of behaviour is a branch on `AccountState.rules_version`, which
an entry raises:

1. The first release.
2. Ledger time runs on after the clock is set back. A restore ends open approvals. A spender's
   domains past a limit share one total. The operator may stop, and runs may report model costs.
"""

LATEST_RULES = 2
