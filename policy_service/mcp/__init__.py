"""The MCP interface. Only `serving` and `stdio` import the `mcp` package, which is slow to load."""
