"""The questions and plans of a host, which come as requests for permission."""

from msgspec.structs import replace

from spectask_core.agent.hooks.formats import Json
from spectask_core.sessions.activity import PromptKind
from spectask_core.sessions.channel import HostQuestion, HostRequest


def as_questions(plain: HostRequest) -> HostRequest:
    questions = tuple(map(_question_in, plain.params["questions"]))
    return replace(plain, kind=PromptKind.QUESTION, questions=questions)


def as_plan(plain: HostRequest) -> HostRequest:
    plan = str(plain.params.get("plan") or "")
    file = str(plain.params.get("planFilePath") or "")
    return replace(plain, kind=PromptKind.APPROVAL, plan=plan, plan_file=file)


def _question_in(given: Json) -> HostQuestion:
    options = given.get("options") or []
    return HostQuestion(
        text=str(given["question"]),
        options=tuple(str(each["label"]) for each in options),
        remarks=tuple(str(each.get("description") or "") for each in options),
        takes_several=given.get("multiSelect") is True,
    )
