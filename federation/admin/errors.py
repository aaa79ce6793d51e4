"""Errors that end a command with one line."""


class Failure(Exception):
    """Ends the command with one line that gives the cause and the fix."""


class NotInstalled(Failure):
    """Says what the host lacks and how to fix it."""
