"""Bar and line charts of a table's rows."""
