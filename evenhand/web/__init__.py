"""`evenhand serve`, and the same pages as one file."""

from evenhand.web.report import write_report
from evenhand.web.server import Viewer

__all__ = ["Viewer", "write_report"]
