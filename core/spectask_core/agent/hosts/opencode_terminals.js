// Finds the terminals and headless runs of OpenCode 2, which tells a plugin nothing of its clients.
// Only Linux has /proc. Elsewhere none is found, as for a client in a browser.
import { readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { basename } from "node:path";

const SERVERS = ["serve", "service", "acp"];
const PANE_VARIABLE = /^(TMUX|TMUX_PANE)=(.*)$/;

export function terminalsIn(directory) {
  const pids = attempt(() => readdirSync("/proc"))?.filter((name) => /^\d+$/.test(name)) ?? [];
  const folder = attempt(() => realpathSync(directory));
  return pids.flatMap((pid) => attempt(() => terminalAt(pid, folder)) ?? []);
}

export function isOpen({ pid, identity }) {
  return attempt(() => identityOf(pid)) === identity;
}

function terminalAt(pid, folder) {
  if (readlinkSync(`/proc/${pid}/cwd`) !== folder) return undefined;
  const program = basename(readlinkSync(`/proc/${pid}/exe`)); // after an upgrade, it ends in "(deleted)"
  if (!program.startsWith(basename(process.execPath))) return undefined;
  if (SERVERS.includes(listed(pid, "cmdline")[1])) return undefined;
  const variables = listed(pid, "environ").map((each) => PANE_VARIABLE.exec(each)?.slice(1));
  return { pid, identity: identityOf(pid), pane: Object.fromEntries(variables.filter(Boolean)) };
}

// With the time at which it started, because the system uses a pid again.
function identityOf(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" ? undefined : `${pid}@${fields[19]}`;
}

function listed(pid, file) {
  return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
}

// A process can end at any moment, or be another user's.
function attempt(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}
