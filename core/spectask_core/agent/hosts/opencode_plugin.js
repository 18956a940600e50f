// spectask's hooks for OpenCode. It holds no rule: every hook runs the spectask command.
import { runHook } from "./run_spectask.mjs";

const OUR_PREFIX = "spectask_";
const CALL_ID = "spectask_call_id"; // OpenCode sends an MCP server no id of its own
// `opencode run` ends with its turn, and a server has many people's sessions at once.
const inTerminal = /\btui\b/.test(process.argv[1] ?? "");

export const Spectask = async ({ client, directory }) => {
  const sessions = new Map();
  const busy = new Set();

  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id } });
      if (!sessions.has(id)) sessions.set(id, { id, parent: data?.parentID, notes: [] });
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

  async function sendBack(session) {
    const answer = await hook("stop", session, { stop_hook_active: session.sentBack });
    if (!answer.block) return;
    const { agent, model } = session.lastMessage;
    const parts = [{ type: "text", text: answer.reason, synthetic: true }];
    session.sentBack = true;
    await client.session.promptAsync({ path: { id: session.id }, body: { agent, model, parts } });
  }

  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await sessionOf(sessionID);
      const origin = session.lastMessage ? {} : await originOf(session);
      const isPersons = parts.some((part) => !part.synthetic);
      const answer = await hook("before-prompt-build", session, { is_persons_prompt: isPersons, ...origin });
      session.lastMessage = message;
      session.rules = answer.system_context;
      session.failed = false;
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
      const answer = await hook("before-tool-call", session, call);
      if (answer.block) throw new Error(answer.reason);
      if (answer.context) session.notes.push(answer.context);
      if (isOurs) Object.assign(args, answer.params, { [CALL_ID]: callID });
    },

    async "tool.execute.after"({ sessionID, args }, result) {
      delete args?.[CALL_ID];
      const notes = sessions.get(sessionID)?.notes;
      if (notes?.length && typeof result?.output === "string") {
        result.output = [result.output, ...notes.splice(0)].join("\n\n");
      }
    },

    async event({ event: { type, properties } }) {
      const session = sessions.get(properties?.sessionID);
      if (!session) return;
      if (type === "session.error") session.failed = true; // also when the person interrupts
      if (type !== "session.status") return;
      if (properties.status.type !== "idle") return void busy.add(session.id);
      const turnEnded = busy.delete(session.id) && !session.failed;
      if (turnEnded && inTerminal && session.lastMessage && !session.parent) await sendBack(session);
    },
  };
};
