// Writes status.yaml as the spec-task plugin does: npm's yaml, under proper-lockfile.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import lockfile from "proper-lockfile";
import YAML from "yaml";

const [mode, file, name, changes] = process.argv.slice(2);
const input = readFileSync(0, "utf8");

async function change(apply) {
  const release = await lockfile.lock(file, { retries: { retries: 5000, minTimeout: 2, maxTimeout: 10 } });
  const doc = YAML.parse(readFileSync(file, "utf8"));
  apply(doc);
  writeFileSync(`${file}.node`, YAML.stringify(doc));
  renameSync(`${file}.node`, file);
  await release();
}

if (mode === "read") {
  console.log(JSON.stringify(YAML.parse(readFileSync(file, "utf8"))));
} else if (mode === "texts") {
  await change((doc) => (doc.texts = JSON.parse(input)));
} else {
  for (let turn = 0; turn < Number(changes); turn++) {
    const token = `token-${name}-${turn}-end`;
    await change((doc) => doc.errors.push({ step: token, message: token, retry_count: 0 }));
    console.log(token);
  }
}
