"""For testing agents with no real model: scripted replies, and faults to inject into tools."""

from earnest.testing.faults import HANG, faulty
from earnest.testing.scripted import ScriptedModel, call, outage

__all__ = ["HANG", "ScriptedModel", "call", "faulty", "outage"]
