import { expect } from "vitest";
import { AUDIT_LOG, CONTROL_PLANES, HOSTS, isOn, keelhaul, SPARE, ssh } from "./lab.ts";

const WRITES = new Set(["create", "update", "patch", "delete", "deletecollection"]);
/** Asking whether one may do something stores nothing. */
const QUESTION = /^\/apis\/(authorization|authentication)\.k8s\.io\//;

/** The user agent of the tests' own controllers, which write while a plan is being made. */
export const STAND_IN_OPERATOR = "stand-in-operator";

const jsonLines = (text) =>
  text
    .split("\n")
    .filter((line) => line.startsWith("{") && line.endsWith("}"))
    .map((line) => JSON.parse(line));

/** The requests in an audit log that could change something. */
export const writesIn = (auditEvents) =>
  auditEvents
    .filter(({ verb, requestURI }) => WRITES.has(verb) && !/[?&]dryRun=All/.test(requestURI))
    .filter(({ requestURI }) => !QUESTION.test(requestURI))
    .map(({ verb, requestURI, auditID }) => `${verb} ${requestURI} ${auditID}`);

const stepOf = (key) => key.replace(/\/@[^/]*/g, "");
const isWithin = (step, outer) => step === outer || step.startsWith(`${outer}/`) || step.startsWith(`${outer}[`);

/** Where a run's events contradict its plan. Provisional lines promise nothing. */
export function disagreements(plan, events) {
  const changes = events
    .filter(({ type }) => type === "intent")
    .map(({ key, host, title }) => ({ step: stepOf(key), host, title }));
  const found = [];
  for (const { step, hosts, state, title, action, provisional } of plan.lines) {
    if (provisional) continue;
    for (const host of hosts.length > 0 ? hosts : [undefined]) {
      const made = changes.find((change) => isWithin(change.step, step) && (!host || change.host === host));
      const what = `"${title}" (${step})${host ? ` on ${host}` : ""}`;
      if (made && ["right", "skipped"].includes(state))
        found.push(`the plan called ${what} ${state}, and the run did "${made.title}"`);
      // `settle` has no action, and its changes are undos.
      if (!made && state === "change" && action) found.push(`the plan announced ${what}, and the run did not do it`);
    }
  }
  return found;
}

/**
 * Plans and then runs a workflow, and fails unless the plan was harmless and the run agreed with it.
 * `cli(args)` runs keelhaul, and `observe()` gives a list of lines that differs once anything has been written.
 * `whileRunning(process)` may play the cluster's part while the run is under way.
 */
export async function checkPlanThenRun(workflow, args, { cli, observe, whileRunning = undefined as any }) {
  const before = await observe();
  const planned = await cli(["plan", workflow, ...args, "-o", "json"]);
  const after = await observe();
  const [had, has] = [new Set(before), new Set(after)];
  const written = [...after.filter((line) => !had.has(line)), ...before.filter((line) => !has.has(line))];
  expect(written, "what the plan wrote").toEqual([]);
  expect(planned.stdout, planned.stderr).toMatch(/^\{/);
  const plan = JSON.parse(planned.stdout);

  const running = cli(["run", workflow, ...args, "--yes", "-o", "json"]);
  const [{ code, stdout, stderr }] = await Promise.all([running, whileRunning?.(running)]);
  const events = jsonLines(stdout);
  const failures = events.findLast(({ type }) => type === "run-finished")?.failures ?? [];
  // A run that stopped owes no announced change, but must still have kept off the rest.
  const broken = disagreements(plan, events).filter((text) => code === 0 || text.startsWith("the plan called"));
  expect(broken, "where the run contradicts the plan").toEqual([]);
  return { plan, events, code, failures, output: stdout + stderr };
}

/** The same against a server from startApiServer({auditLog: true}). `cli` must give it the server's kubeconfig. */
export const planThenRunOn = (server, workflow, args, options) =>
  checkPlanThenRun(workflow, args, {
    observe: () => writesIn(server.auditEvents().filter(({ userAgent }) => userAgent === "keelhaul")),
    ...options,
  });

// Left out is what a running node writes by itself: logs, etcd's data, containers, pods' volumes, rotated certificates.
const LIST_FILES = `find / -xdev \\( -path /var/log -o -path /var/lib/etcd -o -path /var/lib/systemd -o -path /var/lib/cni \\
    -o -path /usr/share -o -path /usr/lib -o -name 'systemd-private-*' \\) -prune -o \\
    -type d -printf '%p %m\\n' -o -printf '%p %m %s %T@\\n' 2>/dev/null || :
  find /var/lib/kubelet/*.yaml /var/lib/kubelet/*.env /var/lib/kubelet/keelhaul* /run/keelhaul* /tmp/* -printf '%p %s\\n' 2>/dev/null || :`;

async function observeLab() {
  const files = [...HOSTS, SPARE].filter(isOn).map(async (host) => {
    return (await ssh(host, LIST_FILES)).split("\n").map((line) => `${host}: ${line}`);
  });
  const writes = CONTROL_PLANES.filter(isOn).map(async (host) => {
    const log = await ssh(host, `[ ! -e /etc/kubernetes/manifests/kube-apiserver.yaml ] || cat ${AUDIT_LOG}`);
    return writesIn(jsonLines(log).filter(({ userAgent }) => userAgent !== STAND_IN_OPERATOR));
  });
  return (await Promise.all([...files, ...writes])).flat();
}

/** Plans and runs on the lab. Gives `{plan, events, code, failures, output}`; `options` are those of `keelhaul`. */
export const planThenRun = (workflow, args = [], { whileRunning, ...options }: any = {}) =>
  checkPlanThenRun(workflow, args, { cli: (words) => keelhaul(words, options), observe: observeLab, whileRunning });
