import { expect } from "vitest";
import { keelhaul, kubectlJson } from "./lab.ts";
import { workspace } from "./workspace.ts";

const eventsOf = (output) =>
  output
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));

/** A run's events in a few lines, for a failed assertion. */
export const storyOf = (output) =>
  eventsOf(output)
    .filter(({ type }) => ["run-started", "intent", "note", "step-failed", "task-finished"].includes(type))
    .map(({ time, type, task, host, summary, text, message, output: printed, findings }) =>
      [
        new Date(time).toISOString().slice(11, 21),
        type,
        task,
        host,
        summary,
        text,
        message,
        printed,
        findings?.[0]?.summary,
      ]
        .filter(Boolean)
        .join(" "),
    )
    .join("\n");

/** Runs `recover` on the lab, expects its exit code, and gives what it changed, noted and failed at. */
export async function recover(code, args = [], options = {}) {
  const result = await keelhaul(["run", "recover", "--yes", "-o", "json", ...args], options);
  const of = (type) => eventsOf(result.stdout).filter((event) => event.type === type);
  if (process.env.KEELHAUL_TEST_VERBOSE) console.log(storyOf(result.stdout), result.stderr);
  expect(result.code, `${storyOf(result.stdout)}\n${result.stderr}`).toBe(code);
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

/** Runs these steps as a workflow on the lab. */
export const runSteps = (steps, args = []) =>
  keelhaul(["run", workspace({ "steps.yaml": JSON.stringify({ steps }) }).path("steps.yaml"), "--yes", ...args]);
