"""Real gates under injected faults, and a checker of the five promises. See docs/faults.md."""
