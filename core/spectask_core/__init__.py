"""The rules and files behind spectask. Only the names in `__all__` are public."""

from spectask_core.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spectask_core.api import Workspace

__all__ = ["Refusal", "Workspace"]


def __getattr__(name: str) -> object:
    if name == "Workspace":  # on first use, so that a hook does not pay for it
        from spectask_core.api import Workspace

        return Workspace
    raise AttributeError(name)
