"""The pure core: `decide` judges a purchase and `apply` folds a ledger entry into the state.

Neither does I/O or reads a clock, so serving and replaying a ledger run the same code.
"""
