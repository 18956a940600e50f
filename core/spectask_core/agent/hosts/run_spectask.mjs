// Runs spectask for a host's plugin. `spectask init` writes the command into spectask.json.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";

export const installed = JSON.parse(readFileSync(new URL("./spectask.json", import.meta.url), "utf8"));
const HOOK_MS = 10_000; // OpenClaw blocks a call whose hook takes 15 s
const WAITING_HOOKS = ["wait-for-wake", "permission-request"]; // these must not keep the host alive

export function spectask(args, input, { isDetached, ...options } = {}) {
  const [program, ...firstArgs] = installed.command;
  return new Promise((resolve, reject) => {
    const settings = { maxBuffer: 1 << 26, ...options };
    const child = execFile(program, [...firstArgs, ...args], settings, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout)); // a refusal exits 1, and is an answer all the same
      } catch (unparsed) {
        reject(error ?? unparsed);
      }
    });
    if (isDetached) for (const each of [child, child.stdout, child.stderr]) each.unref?.();
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(input));
  });
}

// A fault of ours gives an empty answer, because a throw would block the agent.
export function runHook(host, name, input, processOptions = {}) {
  const options = WAITING_HOOKS.includes(name) ? { isDetached: true } : { timeout: HOOK_MS };
  const command = ["hook", name, "--host", host];
  return spectask(command, { pid: process.pid, ...input }, { ...options, ...processOptions }).catch(() => ({}));
}
