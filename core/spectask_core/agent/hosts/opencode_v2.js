// spectask's hooks for OpenCode 2. It holds no rule: every hook runs the spectask command.
import { setTimeout as sleep } from "node:timers/promises";
import { runHook } from "./run_spectask.mjs";
import { isOpen, terminalsIn } from "./spectask_terminals.mjs";

const SERVER = "spectask";
const OUR_PREFIX = `${SERVER}_`;
const CALL_ID = "spectask_call_id"; // OpenCode sends an MCP server no id of its own
const SCRIPT_TOOL = "execute"; // the calls that its code makes come with its own id
const TOOLS_WITHIN_MS = 15_000;
const TERMINALS_EVERY_MS = 500;
const NO_PANE = { TMUX: "", TMUX_PANE: "" };
// By default one background service runs the sessions of every terminal, and outlives them.
const isService = process.argv.includes("--service");
// OpenCode unloads a folder's plugins after an idle hour, but its sessions must still be woken.
const sessionsByDirectory = (globalThis[Symbol.for("spectask.opencode.sessions")] ??= new Map());

// At a usage limit, OpenCode keeps the turn open and tries again much later.
export const isFarOff = (retryAt) => retryAt - Date.now() > 60_000;

// `isInCharge` tells whether this copy of the plugin is the one that acts. Returns the clean-up.
export async function setUp(host, isInCharge) {
  const { directory } = host.location;
  if (!sessionsByDirectory.has(directory)) sessionsByDirectory.set(directory, new Map());
  const sessions = sessionsByDirectory.get(directory);
  const unloading = new AbortController();

  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const { parentID, fork, agent, outcome } = await host.session.get({ sessionID: id });
      const session = {
        id,
        parent: parentID,
        forkedFrom: fork?.sessionID,
        role: agent,
        isNew: !outcome,
        notes: [],
        calls: new Map(),
        scripts: new Set(),
        terminals: [],
        reports: Promise.resolve(),
        leaving: new AbortController(),
      };
      if (!sessions.has(id)) sessions.set(id, session);
    }
    return sessions.get(id);
  }

  function forget(session) {
    sessions.delete(session.id);
    session.leaving.abort(); // or its waiter would keep the next one out
  }

  function hook(name, session, input, options) {
    // The service has the pane of whichever terminal started it.
    const pane = isService ? { ...NO_PANE, ...onlyTerminal(session)?.pane } : {};
    const about = { session: session.id, parent_session: session.parent, role: session.role };
    const given = { cwd: directory, project_dir: directory, ...about, ...input };
    return runHook("opencode", name, given, { env: { ...process.env, ...pane }, ...options });
  }

  // The edges of turns are reported one after another, or the earlier could arrive last.
  function report(name, session, input) {
    return (session.reports = session.reports.then(() => hook(name, session, input)));
  }

  function onlyTerminal({ terminals }) {
    return terminals.length === 1 ? terminals[0] : undefined;
  }

  // OpenCode does not wait for a server, so the first request would lack our tools.
  async function waitForTools() {
    for (const start = Date.now(); Date.now() - start < TOOLS_WITHIN_MS; await sleep(50)) {
      if ((await host.tool.list()).some(({ id }) => id.startsWith(OUR_PREFIX))) return;
      const { data: servers } = await host.mcp.list();
      const status = servers.find(({ name }) => name === SERVER)?.status.status;
      if (status !== "pending" && status !== "connected") return;
    }
  }

  function originOf(session) {
    const terminal = onlyTerminal(session);
    const isOtherBusy = [...sessions.values()].some((each) => each !== session && each.isInTurn);
    return {
      process: terminal?.identity,
      terminal_pid: isService ? String(terminal?.pid ?? "") : undefined,
      continues_process: session.isNew && !session.forkedFrom && !isOtherBusy,
      forked_from: session.isNew ? session.forkedFrom : undefined,
    };
  }

  // Returns what the model is to be told.
  async function beginTurn(session, prompt) {
    if (!session.parent) session.terminals = terminalsIn(directory);
    const input = { is_persons_prompt: prompt !== undefined, prompt, ...originOf(session) };
    Object.assign(session, { isInTurn: true, isNew: false, sentBack: false, said: "" });
    const answer = await report("before-prompt-build", session, input);
    session.rules = answer.system_context;
    waitForWake(session).catch(() => {});
    return answer.context;
  }

  function endTurn(session, input) {
    session.isInTurn = false;
    session.calls.clear();
    session.scripts.clear();
    return report("status", session, input);
  }

  async function waitForWake(session) {
    if (session.hasWaiter || session.parent) return;
    session.hasWaiter = true;
    const { wake } = await hook("wait-for-wake", session, {}, { signal: session.leaving.signal });
    session.hasWaiter = false;
    if (wake) await host.session.prompt({ sessionID: session.id, text: wake });
  }

  function end(session) {
    forget(session);
    return report("session-end", session, {});
  }

  // A turn goes on without its terminal. Afterwards, nobody would see what a wake began.
  function endAbandoned() {
    for (const session of sessions.values()) {
      const { isInTurn, terminals } = session;
      if (!isInTurn && terminals.length && !terminals.some(isOpen)) end(session);
    }
    if (unloading.signal.aborted && !sessions.size) clearInterval(watch);
  }

  async function onPrompt({ sessionID, prompt }) {
    const session = await sessionOf(sessionID);
    const [context] = await Promise.all([beginTurn(session, prompt.text), waitForTools()]);
    if (context) await host.session.synthetic({ sessionID, text: context, resume: false });
  }

  async function onRequest({ sessionID, system }) {
    const session = await sessionOf(sessionID);
    // The end of background work starts a turn without a prompt, and so does a restart.
    const context = !session.isInTurn && (await beginTurn(session));
    if (context) session.notes.push(context);
    for (const text of [session.rules, ...session.notes]) if (text) system.push({ type: "text", text });
  }

  async function beforeIdle({ sessionID, background }) {
    const session = sessions.get(sessionID);
    if (!session || session.parent) return;
    const answer = await report("stop", session, {
      stop_hook_active: session.sentBack,
      last_assistant_message: session.said,
      background_tasks: (session.background = background),
    });
    if (!answer.block) return;
    session.sentBack = true;
    await host.session.synthetic({ sessionID, text: answer.reason, resume: false });
  }

  async function beforeCall(event) {
    const { tool, sessionID, id, input } = event;
    const session = await sessionOf(sessionID);
    const call = { tool, params: input, call_id: id, shows_context: true };
    const answer = await hook("before-tool-call", session, call);
    if (answer.block && session.scripts.has(id)) session.notes.push(answer.reason); // it may be caught
    if (answer.block) throw new Error(answer.reason);
    session.calls.set(id, call);
    if (tool === SCRIPT_TOOL) session.scripts.add(id);
    if (answer.context) session.notes.push(answer.context);
    if (answer.params) event.input = answer.params;
  }

  // The tool hook cannot add the id: OpenCode then drops what the tool's schema does not name.
  function addCallIds(tools) {
    for (const { id, execute } of tools.list()) {
      if (!id.startsWith(OUR_PREFIX)) continue;
      tools.update(id, (tool) => {
        tool.execute = (input, call) => execute({ ...input, [CALL_ID]: call.id }, call);
      });
    }
  }

  function afterCall(event) {
    const { tool, sessionID, id, status, result } = event;
    const session = sessions.get(sessionID);
    if (!session) return;
    hook("after-tool-call", session, { call_id: id });
    if (tool !== SCRIPT_TOOL && session.scripts.has(id)) {
      // The model sees only what its script returns, and a decision is given only once.
      const decisions = tool.startsWith(OUR_PREFIX) && result?.output?.decisions;
      if (decisions?.length) session.notes.push(JSON.stringify({ decisions }));
      return;
    }
    session.calls.delete(id);
    session.scripts.delete(id);
    if (status !== "completed" || !session.notes.length) return;
    const own = result.content ?? JSON.stringify(result.output ?? "");
    const content = typeof own === "string" ? [{ type: "text", text: own }] : own;
    const notes = session.notes.splice(0).map((text) => ({ type: "text", text }));
    event.result = { ...result, content: [...content, ...notes] };
  }

  async function askPermission(session, { id, action, resources, source }) {
    const call = session.calls.get(source?.id) ?? { tool: action, params: {} };
    const params = { ...call.params, [`asks for ${action}`]: resources.join("\n") };
    const answer = await hook("permission-request", session, { tool: call.tool, params, call_id: id });
    if (answer.allow === undefined) return;
    const reply = answer.allow ? { decision: "once" } : { decision: "reject", message: answer.reason };
    await host.permission.reply({ sessionID: session.id, requestID: id, ...reply });
  }

  function showQuestion(session, { id, metadata }) {
    const call = session.calls.get(metadata?.tool?.id);
    if (call?.tool !== "question") return;
    return hook("permission-request", session, { ...call, call_id: id, takes_answer: false });
  }

  async function follow({ type, data }) {
    const session = sessions.get(data?.sessionID ?? data?.form?.sessionID);
    if (!session) return;
    switch (type) {
      case "session.execution.started":
        return report("status", session, { status: "working" });
      case "session.execution.succeeded":
      case "session.execution.interrupted": {
        const left = { last_assistant_message: session.said, background_tasks: session.background };
        return endTurn(session, { status: "idle", ...left });
      }
      case "session.execution.failed":
        return endTurn(session, { status: "failed", error: data.error.message });
      case "session.retry.scheduled":
        if (!isFarOff(data.at)) return;
        session.isStalled = true;
        return report("status", session, { status: "failed", error: data.error.message });
      case "session.step.started":
        if (!session.isStalled) return;
        session.isStalled = false;
        return report("status", session, { status: "working" });
      case "session.text.ended":
        return void (session.said = data.text);
      case "session.moved": // the plugin of its new folder takes it over
        return data.location.directory === directory || forget(session);
      case "session.deleted":
        return end(session);
      case "permission.asked":
        return askPermission(session, data);
      case "form.created":
        return showQuestion(session, data.form);
      case "permission.replied":
      case "form.replied":
      case "form.cancelled":
        return hook("after-tool-call", session, { call_id: data.requestID ?? data.id });
    }
  }

  async function followEvents() {
    for await (const event of host.event.subscribe({ signal: unloading.signal })) {
      follow(event).catch(() => {});
    }
  }

  const ifInCharge = (handle) => (event) => (isInCharge() ? handle(event) : undefined);
  await host.session.hook("prompt", ifInCharge(onPrompt));
  await host.session.hook("context", ifInCharge(onRequest));
  await host.session.hook("experimental.idle", ifInCharge(beforeIdle));
  await host.tool.hook("execute.before", ifInCharge(beforeCall));
  await host.tool.hook("execute.after", ifInCharge(afterCall));
  await host.tool.transform(addCallIds);
  followEvents().catch(() => {});
  const watch = setInterval(endAbandoned, TERMINALS_EVERY_MS).unref();
  return () => unloading.abort();
}
