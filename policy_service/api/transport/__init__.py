"""HTTP connections for an ASGI application. This package knows nothing of the gate.

`server` runs the rest: `accepting` takes connections from a listener, `connection` bounds what each
may cost, `admission` orders their requests in a crowd, and `uvicorn_protocol` parses and answers.
"""
