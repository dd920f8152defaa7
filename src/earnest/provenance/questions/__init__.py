"""Whether a query answers the question that was asked. Its figure may be real, and beside the point."""
