"""Alerts: which events raise them, where they go, and their delivery."""
