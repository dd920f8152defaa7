"""PDF and Word files as Markdown, page by page."""
