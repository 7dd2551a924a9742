"""The Spendgate service."""
