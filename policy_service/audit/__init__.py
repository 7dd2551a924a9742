"""Checking a ledger without its gate. It needs no server and no database."""
