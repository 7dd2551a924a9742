"""The operations, by subject, and the engine that runs them. Every interface calls these."""
