class UpkeepFailed(Exception):
    """Nothing was changed. The message says why."""
