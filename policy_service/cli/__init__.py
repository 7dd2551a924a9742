"""The `spendgate` command."""
