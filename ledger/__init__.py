"""A signed append-only log: Merkle tree and checkpoints. It knows nothing of money or storage."""
