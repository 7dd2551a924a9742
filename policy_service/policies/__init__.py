"""Policies as owners write and read them. `rules` holds what they mean."""
