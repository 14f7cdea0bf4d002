"""The one error that the user, not the program, has to fix."""


class InputError(Exception):
    """Bad input or settings. The message names the cause; a command prints it and exits with status 2."""
