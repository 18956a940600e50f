// spectask's plugin for OpenCode, with the hooks for version 1.
// It holds no rule: every hook runs the spectask command.
import { createHash } from "node:crypto";
import { runHook } from "./run_spectask.mjs";
import { isFarOff, setUp } from "./spectask_v2.mjs";

const OUR_PREFIX = "spectask_";
const CALL_ID = "spectask_call_id"; // OpenCode sends an MCP server no id of its own
const INTERRUPTION = "MessageAbortedError"; // by the person, so no error of the turn
// `opencode run` ends with its turn, and a server has many people's sessions at once.
const inTerminal = /\btui\b/.test(process.argv[1] ?? "");
const endsWithTurn = !inTerminal && process.argv.includes("run");

// OpenCode loads both the user's copy of this plugin and the project's, and only one may act.
const loaded = (globalThis[Symbol.for("spectask.opencode")] ??= { clients: new WeakSet(), copies: new Set() });

export default {
  // Version 2 shows a second plugin of the same id as a fault.
  id: `spectask-${createHash("sha256").update(new URL(".", import.meta.url).href).digest("hex").slice(0, 8)}`,

  // Version 1 calls this. The plugins of a directory share a client, and are loaded anew together.
  async server({ client, directory }) {
    if (loaded.clients.has(client)) return {};
    loaded.clients.add(client);
    return hooksFor(client, directory);
  },

  // Version 2 calls this. It can unload one copy alone, and the other then takes over.
  async setup(host) {
    if (!host.tool?.hook) return undefined;
    const own = { directory: host.location.directory };
    const isInCharge = () => [...loaded.copies].find((each) => each.directory === own.directory) === own;
    const cleanUp = await setUp(host, isInCharge);
    loaded.copies.add(own);
    return () => {
      loaded.copies.delete(own);
      cleanUp();
    };
  },
};

function hooksFor(client, directory) {
  const sessions = new Map();
  const busy = new Set();

  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id } });
      if (!sessions.has(id)) sessions.set(id, { id, parent: data?.parentID, notes: [], turns: Promise.resolve() });
    }
    return sessions.get(id);
  }

  function hook(name, session, input) {
    return runHook("opencode", name, {
      cwd: directory,
      project_dir: directory,
      session: session.id,
      parent_session: session.parent,
      process: inTerminal && !session.parent ? `${process.pid}@${performance.timeOrigin}` : "",
      ...input,
    });
  }

  // A fork starts with copies of its parent's messages, in which we have named the parent.
  async function originOf(session) {
    const { data: messages } = await client.session.messages({ path: { id: session.id } });
    if (!messages?.length) return { continues_process: !session.parent && busy.size === 0 };
    const parts = messages.flatMap((message) => message.parts);
    const last = parts.findLast((part) => part.metadata?.spectask)?.metadata.spectask.session;
    return last === session.id ? {} : { forked_from: last };
  }

  async function startTurn(session, text) {
    const { agent, model } = session.lastMessage;
    const parts = [{ type: "text", text, synthetic: true }];
    await client.session.promptAsync({ path: { id: session.id }, body: { agent, model, parts } });
  }

  async function endTurn(session, error) {
    if (error && error.name !== INTERRUPTION) {
      return hook("status", session, { status: "failed", error: error.data?.message ?? error.name });
    }
    const said = { last_assistant_message: session.said };
    const maySendBack = !error && inTerminal && session.lastMessage && !session.parent;
    const answer = maySendBack && (await hook("stop", session, { stop_hook_active: session.sentBack, ...said }));
    if (!answer?.block) return hook("status", session, { status: "idle", ...said });
    session.sentBack = true;
    await startTurn(session, answer.reason);
  }

  // Reports of status are made one after another, or the earlier could arrive last.
  function followStatus(session, { type, message, next }) {
    const inTurn = (step) => (session.turns = session.turns.then(step).catch(() => {}));
    if (type === "idle") {
      const { error } = session;
      if (busy.delete(session.id)) return inTurn(() => endTurn(session, error));
      return;
    }
    if (type === "retry" && isFarOff(next)) {
      busy.delete(session.id);
      return inTurn(() => hook("status", session, { status: "failed", error: message }));
    }
    session.error = undefined; // it goes on, as after compacting a context that overflowed
    if (!busy.has(session.id)) {
      busy.add(session.id);
      return inTurn(() => hook("status", session, { status: "working" }));
    }
  }

  async function waitForWake(session) {
    if (session.hasWaiter || session.parent || endsWithTurn) return;
    session.hasWaiter = true;
    const { wake } = await hook("wait-for-wake", session, {});
    session.hasWaiter = false;
    if (wake) await startTurn(session, wake);
  }

  async function askPermission(session, { id, permission, patterns, tool }) {
    const call = session.lastCalls?.get(tool?.callID) ?? { tool: permission, params: {} };
    const params = { ...call.params, [`asks for ${permission}`]: patterns.join("\n") };
    const answer = await hook("permission-request", session, { tool: call.tool, params, call_id: id });
    if (answer.allow === undefined) return;
    if (answer.reason) session.notes.push(answer.reason); // a rejection carries no words
    const body = { response: answer.allow ? "once" : "reject" };
    await client.postSessionIdPermissionsPermissionId({ path: { id: session.id, permissionID: id }, body });
  }

  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await sessionOf(sessionID);
      const origin = session.lastMessage ? {} : await originOf(session);
      const isPersons = parts.some((part) => !part.synthetic);
      const prompt = parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
      const answer = await hook("before-prompt-build", session, { is_persons_prompt: isPersons, prompt, ...origin });
      session.lastMessage = message;
      session.rules = answer.system_context;
      session.error = undefined;
      session.said = "";
      session.lastCalls = new Map();
      waitForWake(session).catch(() => {});
      if (isPersons) session.sentBack = false;
      if (!answer.context || !parts.length) return;
      parts.push({
        id: `${parts.at(-1).id}s`, // parts are ordered by id
        sessionID,
        messageID: message.id,
        type: "text",
        text: answer.context,
        synthetic: true,
        metadata: { spectask: { session: sessionID } },
      });
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const session = sessions.get(sessionID);
      if (session?.rules) system.push(session.rules);
      if (session) system.push(...session.notes); // their call failed, so they wait for a result
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const session = await sessionOf(sessionID);
      const isOurs = tool.startsWith(OUR_PREFIX);
      if (isOurs) delete args[CALL_ID];
      const call = { tool, params: args, call_id: callID, shows_context: true };
      session.lastCalls?.set(callID, call);
      const answer = await hook("before-tool-call", session, call);
      if (answer.block) throw new Error(answer.reason);
      if (answer.context) session.notes.push(answer.context);
      if (isOurs) Object.assign(args, answer.params, { [CALL_ID]: callID });
    },

    // By this, spectask tells the agent's commands from the person's.
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.SPECTASK_SESSION = sessionID;
    },

    async "tool.execute.after"({ sessionID, callID, args }, result) {
      delete args?.[CALL_ID];
      const session = sessions.get(sessionID);
      session?.lastCalls?.delete(callID);
      if (session) hook("after-tool-call", session, { call_id: callID });
      const notes = session?.notes;
      if (notes?.length && typeof result?.output === "string") {
        result.output = [result.output, ...notes.splice(0)].join("\n\n");
      }
    },

    async event({ event: { type, properties } }) {
      const session = sessions.get(properties?.sessionID ?? properties?.part?.sessionID);
      if (!session) return;
      switch (type) {
        case "session.error":
          return void (session.error = properties.error ?? { name: "UnknownError" });
        case "session.status":
          return followStatus(session, properties.status);
        case "session.deleted":
          return hook("session-end", session, {});
        case "message.part.updated": {
          const { type, text, messageID } = properties.part;
          if (type === "text" && messageID !== session.lastMessage?.id) session.said = text;
          return;
        }
        case "permission.asked":
          return void askPermission(session, properties).catch(() => {});
        case "question.asked": {
          const { id, questions } = properties;
          const request = { tool: "question", params: { questions }, call_id: id, takes_answer: false };
          return hook("permission-request", session, request);
        }
        case "permission.replied":
        case "question.replied":
        case "question.rejected":
          return hook("after-tool-call", session, { call_id: properties.requestID });
      }
    },
  };
}
