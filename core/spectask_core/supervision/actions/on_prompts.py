"""Answer a host's own prompt. These actions are in no catalog, so no command or API has them."""

from collections.abc import Callable

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.sessions.activity import Prompt, PromptKind, current_activity
from spectask_core.sessions.channel import HostRequest, Reply
from spectask_core.sessions.decisions import AgentRecord
from spectask_core.storage.events import NOTHING_TO_TELL
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import (
    Action,
    Outcome,
    Preview,
    Request,
    Rule,
    not_now,
)
from spectask_core.supervision.own_settings import load_own_settings, settings_file
from spectask_core.traits import Act
from spectask_core.workflows.model import Reviewed

_DENIED = "{} has refused this in the spectask console, so it was not carried out."


def prompt_item(
    agent: AgentItem, request: HostRequest, send: Callable[[Reply], bool]
) -> HostPromptItem:
    names = (agent.key, agent.root, agent.target, agent.file)
    return HostPromptItem(*names, agent, request, send, why_no_grant(agent.root))


def why_no_grant(root: str) -> str:
    """Returns why the console may not grant a host's request, or an empty string if it may."""
    try:
        if load_own_settings([root]).grant_permissions:
            return ""
    except Refusal as refusal:
        return refusal.message
    return f"Allowing from here is off. grant_permissions = true in {settings_file()} turns it on."


class OnPrompt(Rule[HostPromptItem]):
    kind = HostPromptItem
    prompt_kinds: tuple[PromptKind, ...] = (PromptKind.PERMISSION, PromptKind.APPROVAL)

    def refusal(self, item: HostPromptItem) -> Refusal | None:
        if item.request.kind in self.prompt_kinds:
            return None
        return not_now(f"Its host asks for {_ASKS_FOR[item.request.kind]}.")

    def preview(self, item: HostPromptItem) -> Preview:
        is_plan = item.request.kind == PromptKind.APPROVAL
        reviewed = Reviewed((item.plan,), {}) if is_plan else None
        return Preview("its plan" if is_plan else "", shows_evidence=True, reviewed=reviewed)

    def reply(self, item: HostPromptItem, reply: Reply) -> Prompt:
        """Sends the reply to the host, and returns the prompt that it has answered."""
        activity = current_activity(item.key)
        for prompt in activity.prompts if activity else ():
            if prompt.id == item.request.prompt_id and item.send(reply):
                return prompt
        message = "The host no longer waits for an answer from here, so nothing was sent."
        raise Refusal(ErrorCode.STALE_VIEW, message)


_ASKS_FOR = {
    PromptKind.PERMISSION: "a permission",
    PromptKind.APPROVAL: "the approval of a plan",
    PromptKind.QUESTION: "an answer",
}


class Grant(OnPrompt):
    def effect(self, item: HostPromptItem) -> str:
        return "Only this request will be allowed. The host's rules and permission mode stay."

    def refusal(self, item: HostPromptItem) -> Refusal | None:
        if refusal := super().refusal(item):
            return refusal
        return not_now(item.why_no_grant) if item.why_no_grant else None

    def apply(self, edit: Edit[AgentRecord], item: HostPromptItem, request: Request) -> Outcome:
        if reason := why_no_grant(item.root):  # the setting may have changed since it was shown
            raise not_now(reason)
        prompt = self.reply(item, Reply(allows=True))
        # A host passes on no text with a grant, so a comment is delivered as a message.
        return Outcome(f"yes to: {prompt.excerpt}", "" if request.full_comment else NOTHING_TO_TELL)


class Deny(OnPrompt):
    def effect(self, item: HostPromptItem) -> str:
        return f"{item.name} will be refused this, and will read your comment."

    def apply(self, edit: Edit[AgentRecord], item: HostPromptItem, request: Request) -> Outcome:
        comment = request.full_comment and f" Their comment:\n{request.full_comment}"
        message = _DENIED.format(f"The person who supervises you, {edit.actor.name},") + comment
        prompt = self.reply(item, Reply(allows=False, message=message))
        return Outcome(f"no to: {prompt.excerpt}", NOTHING_TO_TELL)


class AnswerQuestions(OnPrompt):
    prompt_kinds = (PromptKind.QUESTION,)

    def effect(self, item: HostPromptItem) -> str:
        return f"{item.name} will go on with your answers."

    def apply(self, edit: Edit[AgentRecord], item: HostPromptItem, request: Request) -> Outcome:
        if not all(request.answers.get(each.text, "").strip() for each in item.request.questions):
            raise Refusal(ErrorCode.INVALID_PARAMS, "Each question needs an answer.")
        prompt = self.reply(item, Reply(allows=True, answers=request.answers))
        return Outcome(prompt.excerpt, NOTHING_TO_TELL)


_GRANT = Action(
    name=Act.APPROVE,
    key="a",
    label="Allow",
    summary="allow one request of a host",
    rules=(Grant(),),
    takes_line_comments=True,
    confirm_label="allow once",
    grants=True,
)
DENY = Action(
    name=Act.REJECT,
    key="r",
    label="Refuse",
    summary="refuse a request of a host, or send its plan back",
    rules=(Deny(),),
    takes_line_comments=True,
    confirm_label="refuse",
)
_ANSWER_HOST = Action(
    name=Act.ANSWER,
    key="i",
    label="Answer",
    summary="answer the questions of a host",
    rules=(AnswerQuestions(),),
)
PROMPT_ACTIONS = {action.name: action for action in (_GRANT, DENY, _ANSWER_HOST)}
