"""The one exception that reaches callers."""


class Refusal(Exception):
    """An operation was refused and changed nothing. `code` is stable; `message` says what to do next."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Damaged(Exception):
    """A file's content cannot be used. Whoever knows the file turns this into a Refusal or a problem."""


def io_refusal(error: OSError) -> Refusal:
    where = f"{error.filename}: " if error.filename else ""
    return Refusal("IO_ERROR", f"{where}{error.strerror or error}. Mend that and try again.")


def as_refusal(error: Exception) -> Refusal:
    """For the outermost edge, which lets no traceback through."""
    if isinstance(error, Refusal | OSError):
        return error if isinstance(error, Refusal) else io_refusal(error)
    return Refusal("INTERNAL_ERROR", f"A fault in spectask: {type(error).__name__}: {error}. Please report it.")
