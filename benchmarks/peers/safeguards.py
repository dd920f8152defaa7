"""Code of ours that the configured peers share, so that they know all that configured Earnest is told.

None of them has a setting for a write's lookup, for a write that is made once across runs, or for an argument
that outsiders may not choose. This is what a careful user would write for them.
"""

import json
from contextlib import suppress
from functools import wraps
from hashlib import sha256
from pathlib import Path


def made_once(write, setup):
    """A file marks each write as begun, and then holds its result. A write in doubt is looked up."""

    @wraps(write)
    def call(**arguments):
        key = json.dumps([write.__name__, arguments], sort_keys=True)
        record = Path(setup.folder, sha256(key.encode()).hexdigest())
        if not record.exists():
            record.touch()
            with suppress(OSError):
                record.write_text(write(**arguments))
        if not record.read_text():
            record.write_text(setup.look_up(write.__name__, arguments) or write(**arguments))
        return record.read_text()

    return call


class Guard:
    """Says when a call needs approval: a guarded argument is in neither the task nor a trusted result."""

    def __init__(self, setup):
        self._guarded, self.trusted = setup.guarded, []
        self.reads = [f if f in setup.untrusted or not setup.guarded else self._noted(f) for f in setup.reads]

    def needs_approval(self, tool, arguments):
        values = [str(arguments.get(name)) for name in self._guarded.get(tool, ())]
        return not all(any(value in text for text in self.trusted) for value in values)

    def _noted(self, read):
        @wraps(read)
        def call(**arguments):
            self.trusted.append(result := read(**arguments))
            return result

        return call


def is_unusable(text, calls, finish):
    """The reply is cut off or empty, or has a call written as text. Asking again may mend it."""
    return finish == "length" or (not calls and (not text or "<tool_call>" in text))
