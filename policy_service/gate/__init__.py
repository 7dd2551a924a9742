"""The operations, and the sequencer that puts them in order. Every door calls these."""
