import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { keelhaul, kubectlJson, ssh, stateDir } from "./lab.ts";

/** Runs a command that prints events, and gives them with the run's last. */
export async function runOf(args, options = {}) {
  const { code, stdout, output } = await keelhaul([...args, "--yes", "-o", "json"], options);
  const events = stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const { failures = [], changes } = events.findLast(({ type }) => type === "run-finished") ?? {};
  return { code, events, output, failures, changes };
}

export const install = (...args) => runOf(["run", "install", ...args]);

export function expectDone({ code, failures, output }) {
  expect(code, failures.length > 0 ? JSON.stringify(failures, null, 1) : output.slice(-2000)).toBe(0);
}

export const caOf = (host) => ssh(host, "cat /etc/kubernetes/pki/ca.crt");

export async function readyNodes() {
  const { items } = await kubectlJson("get", "nodes");
  const isReady = ({ status }) => status.conditions.some((each) => each.type === "Ready" && each.status === "True");
  return items.filter(isReady).map(({ metadata }) => metadata.name);
}

/** The names of etcd's members, as the one on this host lists them. A learner has a question mark. */
export async function etcdMembers(host) {
  const listed = await ssh(
    host,
    `cd /etc/kubernetes/pki/etcd
    curl -sSf --cacert ca.crt --cert peer.crt --key peer.key -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`,
  );
  const names: string[] = JSON.parse(listed).members.map(({ name, isLearner }) => (isLearner ? `${name}?` : name));
  return names.sort();
}

/** All that keelhaul keeps of its runs on this machine, but for the kubeconfig that it is meant to. */
export const recordsText = () =>
  readdirSync(stateDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "kubeconfig")
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");

/** Where in a run's events a step with this title started, or ended. */
export const positions = (events, type, title) =>
  events.flatMap((event, index) => (event.type === type && event.title === title ? [index] : []));
