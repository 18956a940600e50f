"""The one exception that reaches callers, and its codes."""

from enum import StrEnum

from spectask_core.faults import log_fault


class ErrorCode(StrEnum):
    """The codes of refusals. Callers match on them, so they must stay stable."""

    INVALID_PARAMS = "INVALID_PARAMS"
    TASK_NOT_FOUND = "TASK_NOT_FOUND"
    STEPS_NOT_FOUND = "STEPS_NOT_FOUND"
    STATE_NOT_FOUND = "STATE_NOT_FOUND"
    BLOCK_NOT_FOUND = "BLOCK_NOT_FOUND"
    TASK_HAS_ACTIVE_RUNS = "TASK_HAS_ACTIVE_RUNS"
    STATE_ALREADY_EXISTS = "STATE_ALREADY_EXISTS"
    DUPLICATE_BLOCK = "DUPLICATE_BLOCK"
    DUPLICATE_OUTPUT = "DUPLICATE_OUTPUT"
    INVALID_TRANSITION = "INVALID_TRANSITION"
    STEPS_INCOMPLETE = "STEPS_INCOMPLETE"
    NO_CRITERIA = "NO_CRITERIA"
    VERIFICATION_REQUIRED = "VERIFICATION_REQUIRED"
    SUBTASKS_ACTIVE = "SUBTASKS_ACTIVE"
    APPROVAL_REQUIRED = "APPROVAL_REQUIRED"
    TASK_ENDED = "TASK_ENDED"
    TASK_NOT_ENDED = "TASK_NOT_ENDED"
    DELEGATION_DISABLED = "DELEGATION_DISABLED"
    DEPENDENCY_NOT_MET = "DEPENDENCY_NOT_MET"
    FILE_LOCKED = "FILE_LOCKED"
    INVALID_DAG = "INVALID_DAG"
    STALE_VIEW = "STALE_VIEW"
    NOT_LANDED = "NOT_LANDED"
    STATUS_CORRUPT = "STATUS_CORRUPT"
    STATE_CORRUPT = "STATE_CORRUPT"
    CONFIG_INVALID = "CONFIG_INVALID"
    LOCK_TIMEOUT = "LOCK_TIMEOUT"
    IO_ERROR = "IO_ERROR"
    INTERNAL_ERROR = "INTERNAL_ERROR"


class Refusal(Exception):
    """An operation was refused and changed nothing. `message` says what to do next.

    Where a file is at fault, `path` names it and `cause` says what is wrong with it.
    """

    def __init__(self, code: ErrorCode, message: str, *, path: str = "", cause: str = "") -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.path = path
        self.cause = cause or message

    def __str__(self) -> str:
        return self.message


class Damaged(Exception):
    """A file's content cannot be used. The caller that knows the file's path reports it."""


class LedgerDamage(Refusal):
    """A file of the ledger cannot be read. It may have held a pause, so work is held."""

    def __init__(self, path: str) -> None:
        cause = "is cut short or damaged"
        message = (
            f"spectask's file {path} {cause}, and may have held a pause or another decision. "
            "This work stays held until the person has dealt with it in their inbox."
        )
        super().__init__(ErrorCode.STATUS_CORRUPT, message, path=path, cause=cause)


def file_refusal(code: ErrorCode, path: str, cause: str) -> Refusal:
    message = f"{path}: {cause}. The file was left as it is; fix it."
    return Refusal(code, message, path=path, cause=cause)


def io_refusal(error: OSError) -> Refusal:
    path = str(error.filename or "")
    cause = error.strerror or str(error)
    where = f"{path}: " if path else ""
    message = f"{where}{cause}. Fix that and try again."
    return Refusal(ErrorCode.IO_ERROR, message, path=path, cause=cause)


def as_refusal(error: Exception) -> Refusal:
    """Converts any exception to a refusal, so that an entry point never shows a traceback."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        return io_refusal(error)
    log_fault("An internal error", error, is_bug=True)
    fault = f"{type(error).__name__}: {error}"
    message = f"A fault in spectask: {fault}. Please report it, with what `spectask doctor` prints."
    return Refusal(ErrorCode.INTERNAL_ERROR, message)


def refuse_if(refusal: Refusal | None) -> None:
    if refusal:
        raise refusal
