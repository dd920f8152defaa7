"""The viewer's pages and forms. Starlette runs them on threads, as they wait on the store."""
