"""One exception for each of the C API's kinds of error."""


class Error(Exception):
    """The first line of the message gives the place and the cause. Further lines give the remedy."""


class RefusedError(Error):
    """A model, its data or a file is wrong, unsupported or out of reach."""


class UsageError(Error, ValueError):
    """An argument is wrong or missing."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed. The model is still usable."""


class InternalError(Error):
    """A bug in Ingot."""


class StatusError(Error):
    """A running model stopped. `status` is numbered as in a generated header."""

    status: int


KINDS = {1: RefusedError, 2: UsageError, 3: OutOfMemoryError, 4: InternalError, 5: StatusError}


def from_library(kind: int, message: bytes, status: int) -> Error:
    error = KINDS[kind](message.decode(errors="backslashreplace"))
    if isinstance(error, StatusError):
        error.status = status
    return error
