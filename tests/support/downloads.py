"""Download the models that the heavy tests use, and convert them, before any test waits for that."""

from earnest.models.local import weights
from earnest.support.similarity import embed
from tests.support.llama import PLAIN_MODEL, TINY_MODEL

embed(["Any text."])
for name in ("", PLAIN_MODEL, TINY_MODEL):
    weights.find(name)
