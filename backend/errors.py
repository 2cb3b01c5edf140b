"""The errors that a user can act on."""


class UserError(Exception):
    """Bad input or a missing resource. The message names the cause and the remedy, and is shown as it is."""


class OutputExists(UserError):
    """An output would replace a file. An interface may ask, and try again with force."""


class ProcessLost(Exception):
    """Another of the processes that train a run has ended. The message is its error, if it left one."""


def describe(error: BaseException) -> str:
    """One plain message for any failure."""
    if isinstance(error, UserError | Damaged):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"


class Damaged(ValueError):
    """A stored file is not as it was written. The message says how, and its reader adds which file."""
