import { expect } from "vitest";
import { keelhaul, kubectlJson } from "./lab.ts";

const eventsOf = (stdout) =>
  stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Runs `recover` on the lab, expects its exit code, and gives what it changed, noted and failed at. */
export async function recover(code, args = [], options = {}) {
  const result = await keelhaul(["run", "recover", "--yes", "-o", "json", ...args], options);
  const events = eventsOf(result.stdout);
  const of = (type) => events.filter((event) => event.type === type);
  const story = events
    .filter(({ type }) => ["intent", "note", "step-failed", "task-finished"].includes(type))
    .map((event) => [
      new Date(event.time).toISOString().slice(11, 21),
      event.type,
      event.task,
      event.host,
      event.summary ?? event.text ?? event.message,
      event.output,
    ])
    .map((words) => words.filter(Boolean).join(" "))
    .join("\n");
  if (process.env.KEELHAUL_TEST_VERBOSE) console.log(`recover ${args.join(" ")}\n${story}\n${result.stderr}`);
  expect(result.code, `${story}\n${result.stderr}`).toBe(code);
  return {
    changes: of("intent").map(({ host, summary }) => (host ? `${host}: ${summary}` : summary)),
    notes: (kind) =>
      of("note")
        .filter((note) => note.kind === kind)
        .map(({ text }) => text)
        .join("\n"),
    failures: of("step-failed"),
  };
}

/** The causes that `diagnose` names, in its order. */
export async function causes() {
  const { stdout } = await keelhaul(["diagnose", "-o", "json"]);
  if (process.env.KEELHAUL_TEST_VERBOSE) console.log(stdout);
  return JSON.parse(stdout).map(({ cause }) => cause);
}

/** All of an APIService that must survive a suspension. */
export async function apiService(name) {
  const { spec, metadata } = await kubectlJson("get", "apiservice", name);
  return { spec, labels: metadata.labels, annotations: metadata.annotations };
}
