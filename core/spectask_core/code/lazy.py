"""A cached property that takes no lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Like `cached_property`, but without the lock that in Python 3.11 all instances share.

    With that lock, a review would wait for git commands that the console runs in the background.
    """

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self.work_out = work_out

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self.work_out.__name__] = self.work_out(instance)
        return value
