"""The routes, and their OpenAPI document. Nearly all are made from the operations."""
