"""Checkpoints and a `LoopGuard` for agent frameworks. Each module imports its own framework."""
