from types import SimpleNamespace

from earnest.tools import tables


def opened(*paths, **options):
    """The table tools as attributes."""
    return SimpleNamespace(**{tool.name: tool for tool in tables(*paths, **options)})


def saved(folder, content, name="sales.csv", **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return opened(path, **options)


def where(*conditions):
    return [dict(zip(("column", "op", "value"), condition, strict=True)) for condition in conditions]
