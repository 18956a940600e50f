// spectask for OpenClaw. It holds no rule: every tool and hook runs the spectask command.
import { fileURLToPath } from "node:url";
import { definePluginEntry } from "openclaw/plugin-sdk/plugin-entry";
import { installed, runHook, spectask } from "./run_spectask.mjs";

const project = fileURLToPath(new URL("../..", import.meta.url));
// By session key. OpenClaw can load a plugin several times in one process, and they share these.
const { workspaces, parents, notes, withWaiter } = (globalThis[Symbol.for("spectask.sessions")] ??= {
  workspaces: new Map(), // the tool hook is not told its folder
  parents: new Map(),
  notes: new Map(), // for the next tool result
  withWaiter: new Set(),
});

function workspaceOf({ sessionKey, workspaceDir } = {}) {
  if (workspaceDir) workspaces.set(sessionKey, workspaceDir);
  return workspaces.get(sessionKey) ?? project;
}

function hook(name, ctx, input) {
  const sessionKey = ctx?.sessionKey;
  const workspaceDir = workspaceOf(ctx);
  const session = { sessionKey, parent_session: parents.get(sessionKey) };
  return runHook("openclaw", name, { workspaceDir, project_dir: workspaceDir, ...session, ...input });
}

function isPersonsPrompt({ trigger = "user", inputProvenance, sessionKey = "" } = {}) {
  const kind = inputProvenance?.kind ?? "external_user";
  return trigger === "user" && kind === "external_user" && !sessionKey.includes(":subagent:");
}

function toolFor(tool, ctx) {
  const cwd = workspaceOf(ctx);
  const env = { ...process.env, SPECTASK_SESSION: ctx?.sessionKey ?? "" };
  const execute = async (_id, params, signal) => {
    const details = await spectask(["tool", tool.name, "-"], params ?? {}, { cwd, env, signal });
    return { content: [{ type: "text", text: JSON.stringify(details) }], details };
  };
  return { ...tool, label: tool.name, execute };
}

async function waitForWake(system, ctx) {
  const { sessionKey, agentId } = ctx ?? {};
  if (!sessionKey || withWaiter.has(sessionKey) || sessionKey.includes(":subagent:")) return;
  withWaiter.add(sessionKey);
  const { wake } = await hook("wait-for-wake", ctx, {});
  withWaiter.delete(sessionKey);
  if (!wake) return;
  system.enqueueSystemEvent(wake, { sessionKey, agentId });
  system.requestHeartbeat({ source: "hook", intent: "immediate", reason: "hook:spectask", sessionKey, agentId });
}

function textOf(content) {
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join(" ");
}

// A provider's error counts as a success, and is in the message. An interruption has no `error`.
function endOfTurn({ messages = [], success, error }) {
  const last = messages.findLast((each) => each?.role === "assistant");
  if (error || (success && last?.stopReason === "error")) return { status: "failed", error: error ?? last.errorMessage };
  return { status: "idle", last_assistant_message: textOf(last?.content ?? "") };
}

async function beforeToolCall({ toolName, toolKind, params, toolCallId }, ctx) {
  const call = { toolName, toolKind, params, call_id: toolCallId, shows_context: true };
  const { context, ...answer } = await hook("before-tool-call", ctx, call);
  if (context) notes.set(ctx?.sessionKey, [...(notes.get(ctx?.sessionKey) ?? []), context]);
  return Object.keys(answer).length ? answer : undefined;
}

function withNotes({ result }, { sessionKey }) {
  const added = notes.get(sessionKey)?.map((text) => ({ type: "text", text }));
  notes.delete(sessionKey);
  return added && { result: { ...result, content: [...result.content, ...added] } };
}

export default definePluginEntry({
  id: "spectask",
  name: "spectask",
  description: "Tasks and workflows that a person supervises live",
  register(api) {
    for (const tool of installed.tools) {
      api.registerTool((ctx) => toolFor(tool, ctx), { name: tool.name });
    }
    if (api.pluginConfig?.enforceOnSubAgents !== false) {
      api.on("before_prompt_build", (event, ctx) => {
        waitForWake(api.runtime.system, ctx).catch(() => {});
        return hook("before-prompt-build", ctx, { is_persons_prompt: isPersonsPrompt(ctx), prompt: event?.prompt });
      });
    }
    api.on("agent_end", async (event, ctx) => {
      await hook("status", ctx, endOfTurn(event));
    });
    api.on("after_tool_call", ({ toolCallId }, ctx) => {
      hook("after-tool-call", ctx, { call_id: toolCallId });
    });
    api.on("subagent_spawned", ({ childSessionKey }, { requesterSessionKey }) => {
      parents.set(childSessionKey, requesterSessionKey);
    });
    // By this, spectask tells the agent's commands from the person's.
    api.on("resolve_exec_env", ({ sessionKey }) => (sessionKey ? { SPECTASK_SESSION: sessionKey } : {}));
    api.on("before_tool_call", beforeToolCall);
    api.registerAgentToolResultMiddleware(withNotes, { runtimes: ["openclaw", "codex"] });
  },
});
