"""Scoring an agent on cases whose answers are known. `earnest eval` is its only public surface."""
