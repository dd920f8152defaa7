"""`--out`: the answer as a file."""
