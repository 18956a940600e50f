// spectask for OpenClaw. It holds no rule: every tool and hook runs the spectask command.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { definePluginEntry } from "openclaw/plugin-sdk/plugin-entry";

const { command, tools } = JSON.parse(readFileSync(new URL("./spectask.json", import.meta.url), "utf8"));
const project = fileURLToPath(new URL("../..", import.meta.url));
const HOOK_MS = 10_000; // OpenClaw blocks a call whose hook takes 15 s

function spectask(args, input, options) {
  return new Promise((resolve, reject) => {
    const settings = { maxBuffer: 1 << 26, ...options };
    const child = execFile(command[0], [...command.slice(1), ...args], settings, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout)); // a refusal exits 1, and is an answer all the same
      } catch (unparsed) {
        reject(error ?? unparsed);
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(input));
  });
}

async function hook(name, input) {
  try {
    const answer = await spectask(["hook", name, "--host", "openclaw"], input, { timeout: HOOK_MS });
    return Object.keys(answer).length ? answer : undefined;
  } catch {
    return undefined; // a throw would block the agent
  }
}

export default definePluginEntry({
  id: "spectask",
  name: "spectask",
  description: "Tasks and workflows that a person supervises live",
  register(api) {
    const workspaces = new Map(); // by session: the tool hook is not told its folder
    const workspaceOf = ({ sessionKey, workspaceDir } = {}) => {
      if (workspaceDir) workspaces.set(sessionKey, workspaceDir);
      return workspaces.get(sessionKey) ?? project;
    };

    for (const tool of tools) {
      const forSession = (ctx) => {
        const cwd = workspaceOf(ctx);
        const env = { ...process.env, SPECTASK_SESSION: ctx?.sessionKey ?? "" };
        const execute = async (_id, params, signal) => {
          const details = await spectask(["tool", tool.name, "-"], params ?? {}, { cwd, env, signal });
          return { content: [{ type: "text", text: JSON.stringify(details) }], details };
        };
        return { ...tool, label: tool.name, execute };
      };
      api.registerTool(forSession, { name: tool.name });
    }

    if (api.pluginConfig?.enforceOnSubAgents !== false) {
      api.on("before_prompt_build", (_event, ctx) =>
        hook("before-prompt-build", { workspaceDir: workspaceOf(ctx), sessionKey: ctx?.sessionKey }),
      );
    }
    api.on("before_tool_call", ({ toolName, params }, ctx) =>
      hook("before-tool-call", { workspaceDir: workspaceOf(ctx), sessionKey: ctx?.sessionKey, toolName, params }),
    );
  },
});
