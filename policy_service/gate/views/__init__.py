"""Views of the ledger and its totals."""
