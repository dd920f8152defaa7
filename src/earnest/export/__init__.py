"""Runs as JSON Lines: every event, a reasoning trace for audit, or a chat to train on."""
