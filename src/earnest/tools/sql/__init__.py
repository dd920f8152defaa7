"""What every `query` tool shares, whether it reads files or a database."""
