// Runs spectask for a host's plugin. `spectask init` writes the command into spectask.json.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";

export const installed = JSON.parse(readFileSync(new URL("./spectask.json", import.meta.url), "utf8"));
const HOOK_MS = 10_000; // OpenClaw blocks a call whose hook takes 15 s

export function spectask(args, input, options) {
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
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(input));
  });
}

// A fault of ours gives an empty answer, because a throw would block the agent.
export function runHook(host, name, input) {
  return spectask(["hook", name, "--host", host], input, { timeout: HOOK_MS }).catch(() => ({}));
}
