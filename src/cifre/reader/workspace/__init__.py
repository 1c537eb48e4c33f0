"""A folder that keeps pages, their readings and people's corrections, from reading to export."""

from cifre.reader.workspace.images import snapshot
from cifre.reader.workspace.store import Workspace

__all__ = ["Workspace", "snapshot"]
