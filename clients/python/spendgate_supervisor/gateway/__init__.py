"""The loopback gateway through which a run's model calls pass."""
