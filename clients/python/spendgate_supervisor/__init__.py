"""The run supervisor and its model gateway, on the SDK."""
