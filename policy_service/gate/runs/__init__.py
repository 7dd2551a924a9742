"""Runs: their reports, their orders and their model costs."""
