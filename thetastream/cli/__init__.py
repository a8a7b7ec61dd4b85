"""The command line: the only place that prints, exits, handles signals or sets up logging."""

from thetastream.cli.app import main

__all__ = ["main"]
