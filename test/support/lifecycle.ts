import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { askEtcd } from "../lab/faults/index.ts";
import { currentBoot, keelhaul, kubectlJson, spawnInLab, until } from "./lab.ts";
import { projectRoot } from "./tools.ts";

export const set = (values) => Object.entries<string>(values).flatMap(([key, value]) => ["--set", `${key}=${value}`]);
export const CONFIRMED = set({ confirm: "lab" });
export const OS_PATCH = join(projectRoot, "examples/os-patch.yaml");

/** Expects a run's exit code, with its story as the message, and gives what it changed and said. */
export function ended(code, result) {
  const lines = result.output.split("\n");
  const events = result.events ?? lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  const of = (type) => events.filter((event) => event.type === type);
  const story = events
    .filter(({ type }) => ["intent", "note", "step-failed", "task-finished", "run-finished"].includes(type))
    .map(({ time, type, task, host, summary, text, message, output }) =>
      [new Date(time).toISOString().slice(11, 21), type, task, host, summary ?? text ?? message, output]
        .filter(Boolean)
        .join(" "),
    )
    .concat(lines.filter((line) => !line.startsWith("{")))
    .join("\n");
  if (process.env.KEELHAUL_TEST_VERBOSE) console.log(story);
  expect(result.code, story).toBe(code);
  const { outputs } = of("run-finished")[0] ?? {};
  const changes = of("intent").map(({ host, summary }) => (host ? `${host}: ${summary}` : summary));
  return { story, changes, events, outputs };
}

export const start = (workflow, args = []) => keelhaul(["run", workflow, "--yes", "-o", "json", ...args]);
export const runs = async (code, workflow, args = []) => ended(code, await start(workflow, args));
export const resumes = async (code, args = []) => ended(code, await keelhaul(["resume", "-o", "json", ...args]));

/** A run that must stop at a safety rule, having changed nothing. Gives its story. */
export async function refusal(workflow, args = []) {
  const { story, changes } = await runs(4, workflow, args);
  expect(changes).toEqual([]);
  return story;
}

const nodes = async () => (await kubectlJson("get", "nodes")).items;
export const nodeNames = async () => (await nodes()).map(({ metadata }) => metadata.name);
export const cordoned = async () =>
  (await nodes()).filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
export const members = async () => (await askEtcd("cluster/member/list")).members.map(({ name }) => name).sort();
export const revision = async () => Number((await askEtcd("maintenance/status")).header.revision);

/** Gives a function that lists those of the hosts that have booted since. */
export function watchBoots(hosts) {
  const boots = hosts.map(currentBoot);
  return () => hosts.filter((host, index) => JSON.stringify(currentBoot(host)) !== JSON.stringify(boots[index]));
}

/** Starts the example's two HTTP services on the hub's loopback. Gives the requests so far, and the run's arguments. */
export async function patchServices(token) {
  const child = spawnInLab(process.execPath, [join(import.meta.dirname, "patch-services.js"), token]);
  onTestFinished(() => void child.kill());
  const requests = [];
  createInterface({ input: child.stdout }).on("line", (line) => requests.push(line));
  await until("the services to listen", () => requests.length > 0);
  const { alertmanager, balancer } = JSON.parse(requests.shift());
  return { requests, args: set({ alertmanager_url: alertmanager, balancer_url: balancer }) };
}
