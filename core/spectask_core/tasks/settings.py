"""The configuration that the rules of tasks read, with its defaults."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Retries = Annotated[int, Meta(ge=0)]
LastResort = Literal["escalate", "fail"]

_REQUIRED_BY_LEVEL = {"low": (), "medium": ("brief",), "high": ("brief", "plan")}


class Tracking(Struct, frozen=True):
    level: Literal["low", "medium", "high"] = "medium"
    required_artifacts: tuple[str, ...] | None = None

    @property
    def required(self) -> tuple[str, ...]:
        return (
            _REQUIRED_BY_LEVEL[self.level]
            if self.required_artifacts is None
            else self.required_artifacts
        )


class Runtime(Struct, frozen=True):
    task_timeout: Annotated[float, Meta(gt=0)] = 60
    allow_agent_self_delegation: bool = True


class VerifyFailed(Struct, frozen=True):
    strategy: Literal["retry", "adaptive", "escalate"] = "adaptive"
    max_retries: Retries = 2
    on_exhausted: LastResort = "escalate"


class SoftBlock(Struct, frozen=True):
    strategy: Literal["retry", "escalate"] = "retry"
    max_retries: Retries = 3


class HardBlock(Struct, frozen=True):
    strategy: Literal["adapt", "escalate", "fail"] = "adapt"
    adapt_modifies: tuple[str, ...] = ("plan", "steps", "spec")
    on_adapt_failed: LastResort = "fail"


class FailurePolicy(Struct, frozen=True):
    verify_failed: VerifyFailed = VerifyFailed()
    soft_block: SoftBlock = SoftBlock()
    hard_block: HardBlock = HardBlock()
    on_exhausted: LastResort = "escalate"


class Archive(Struct, frozen=True):
    record_history: bool = True
    generate_lessons: bool = True
    auto_archive: bool = False


class Completion(Struct, frozen=True):
    requires_verification: bool = True
    requires_human: bool = False


class TaskSettings(Struct, frozen=True):
    context: str = ""
    tracking: Tracking = Tracking()
    runtime: Runtime = Runtime()
    failure_policy: FailurePolicy = FailurePolicy()
    archive: Archive = Archive()
    completion: Completion = Completion()
    rules: dict[str, tuple[str, ...]] = {}
