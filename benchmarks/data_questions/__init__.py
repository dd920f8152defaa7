"""Model-written questions about tables, with answers that plain Python works out."""
