"""Purchases: deciding them, and what becomes of them."""
