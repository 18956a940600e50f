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
