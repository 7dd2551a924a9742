"""Looking after a data folder: backing it up, restoring it and checking it."""
