"""A property that is worked out once."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Like `cached_property`, which in Python 3.11 has one lock for all objects of a class.

    A review would then wait for the git that the console runs behind the screen.
    """

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self.work_out = work_out

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self.work_out.__name__] = self.work_out(instance)
        return value
