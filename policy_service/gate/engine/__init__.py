"""The machinery that runs operations: the writer's queue and batches, and the way to them."""
