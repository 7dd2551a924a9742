"""The web console: server-rendered pages on the same operations as the API."""
