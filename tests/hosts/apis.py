"""Reading a request and streaming a reply: Anthropic's Messages, OpenAI's Responses and Chat."""

import json
from typing import NamedTuple
from uuid import uuid4


class Call(NamedTuple):
    tool: str
    arguments: dict | str  # text for a free-form tool
    namespace: str = ""


class Reply(NamedTuple):
    text: str = ""
    calls: tuple[Call, ...] = ()


def messages_in(body):
    return body.get("messages") or body["input"]


def is_errand(body):
    """A request of the host's own, such as for a title, offers no tools or wants a fixed form."""
    kinds = [message.get("type") for message in messages_in(body)]
    has_tools = body.get("tools") or "additional_tools" in kinds
    return not has_tools or "format" in (body.get("text") or {})


def opening_and_news(body):
    """The text before the model's first message, and that after its last."""
    stretches = [[]]
    for message in messages_in(body):
        if message.get("role") == "assistant" or message.get("type", "").endswith("_call"):
            stretches.append([])
        else:
            stretches[-1].extend(strings_in(message))
    return "\n".join(stretches[0]), "\n".join(stretches[-1])


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def new_id(prefix):
    return f"{prefix}{uuid4().hex[:20]}"


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def messages_stream(reply):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": "scripted"}
    yield event("message_start", message={**message, "content": [], "usage": usage})
    if reply.text:
        text = {"type": "text_delta", "text": reply.text}
        yield from content_block(0, {"type": "text", "text": ""}, text)
    for index, call in enumerate(reply.calls):
        block = {"type": "tool_use", "id": new_id("toolu_"), "name": call.tool, "input": {}}
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        yield from content_block(index, block, arguments)
    stop_reason = "tool_use" if reply.calls else "end_turn"
    yield event("message_delta", delta={"stop_reason": stop_reason}, usage=usage)
    yield event("message_stop")


def content_block(index, block, delta):
    yield event("content_block_start", index=index, content_block=block)
    yield event("content_block_delta", index=index, delta=delta)
    yield event("content_block_stop", index=index)


def responses_stream(reply):
    response = {"id": new_id("resp_")}
    yield event("response.created", response=response)
    items = [call_item(call) for call in reply.calls]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text}]
        items.append({"type": "message", "role": "assistant", "content": content})
    for index, item in enumerate(items):
        item["id"] = new_id("item_")
        yield event("response.output_item.done", output_index=index, item=item)
    yield event("response.completed", response=response)


def call_item(call):
    item = {"call_id": new_id("call_"), "name": call.tool}
    if call.namespace:
        item["namespace"] = call.namespace
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def chat_stream(reply):
    delta = {"role": "assistant", "content": reply.text}
    for index, call in enumerate(reply.calls):
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta.setdefault("tool_calls", []).append(
            {"index": index, "id": new_id("call"), "type": "function", "function": function}
        )
    finish_reason = "tool_calls" if reply.calls else "stop"
    chunk = {"id": new_id("chat"), "object": "chat.completion.chunk", "model": "scripted"}
    for choice in ({"delta": delta}, {"delta": {}, "finish_reason": finish_reason}):
        yield f"data: {json.dumps({**chunk, 'choices': [{'index': 0, **choice}]})}\n\n"
    yield "data: [DONE]\n\n"


STREAMS = {
    "/v1/messages": messages_stream,
    "/v1/responses": responses_stream,
    "/v1/chat/completions": chat_stream,
}
