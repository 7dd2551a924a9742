"""Administration: credentials, keys, policies, stops and accounts."""
