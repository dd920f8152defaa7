"""Judging what happened: rules, the critic, evidence, checks and refinement."""
