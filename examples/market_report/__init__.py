"""A market report that heals itself. Start reading at agent.py."""
