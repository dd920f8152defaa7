"""Data and protocols. Nothing here talks to a model, a tool or a store."""
