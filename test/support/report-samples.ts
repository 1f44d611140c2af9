// Plans and journals for the tests of what is printed. They are data only; no host named here is contacted.

export const range = (prefix, last, first = 1) =>
  Array.from({ length: last - first + 1 }, (_, index) => `${prefix}${first + index}`);

export const HOSTILE =
  '</pre></title></svg><script>document.title="taken"</script><img src=x onerror=alert(1)>"\'&amp; ' +
  "\x1b]0;taken\x07\x1b[2J\x1b[31m\x9b1A\u202e\x08 ``` [a](b) @all | end";

/** A copy with `HOSTILE` after every string that a user, a host or a cluster supplies. */
export function hostile(value, key = ""): any {
  if (Array.isArray(value)) return value.map((item) => hostile(item, key));
  if (typeof value === "string") {
    return ["type", "state", "status", "kind", "sitting", "when"].includes(key) ? value : value + HOSTILE;
  }
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, hostile(item, name)]));
}

export const finding = {
  cause: "namespace-node-selector",
  summary: "Namespace openshift-node has no empty node selector, so the default one keeps its pods off the masters.",
  chain: [
    "DaemonSet openshift-node/sync has 2 of 5 pods ready",
    "no pod runs on cp-1, cp-2 or cp-3",
    "the cluster's default node selector applies to the namespace",
  ],
  evidence: ["Pod sync-x7k2p has nodeSelector role=compute", "Namespace openshift-node has no annotations"],
  fix: "kubectl annotate namespace openshift-node openshift.io/node-selector=",
};

const tasks = Object.entries({
  preflight: [],
  backup: ["preflight"],
  binaries: ["preflight"],
  "control-plane": ["backup", "binaries"],
  workers: ["control-plane", "binaries"],
  "add-ons": ["control-plane"],
  verify: ["workers", "add-ons"],
}).map(([name, needs]) => ({ name, needs }));

const DIFF = "@@ -1,3 +1,3 @@\n kind: KubeletConfiguration\n-maxPods: 110\n+maxPods: 250\n cgroupDriver: systemd\n";

export function planOf(lines, rest = {}): any {
  const counts = { change: 0, right: 0, skipped: 0, passes: 0, waits: 0, deferred: 0, unknown: 0, fails: 0 };
  const full = lines.map((line) => ({ step: line.title, hosts: [], changes: line.state === "change", ...line }));
  for (const line of full) counts[line.state] += line.hosts.length || 1;
  const empty = { disruptions: [], blockers: [], notes: [], leftovers: [] };
  return { workflow: "upgrade", offline: false, tasks, lines: full, counts, ...empty, ...rest };
}

export function samplePlan(workerCount = 200) {
  const [cps, workers] = [range("cp-", 3), range("w-", workerCount)];
  const all = [...cps, ...workers];
  const line = (task, state, title, hosts: string[] = [], rest = {}) => ({ task, state, title, hosts, ...rest });
  const lines = [
    line("preflight", "right", "check the clock", all, { detail: "date +%s" }),
    line("preflight", "passes", "wait for every Node"),
    line("backup", "skipped", "snapshot etcd", ["cp-1"], { reason: "params.backup is false" }),
    line("binaries", "change", "download kubeadm 1.34.3", all),
    line("binaries", "unknown", "read the runtime's version", ["w-2"], { reason: "w-2 cannot be reached" }),
    line("control-plane", "change", "upgrade the node", cps, { detail: range("echo step ", 14).join("\n") }),
    line("control-plane", "waits", "wait for kube-apiserver", [], { reason: "0 of 3 run 1.34.3", provisional: true }),
    ...workers.map((host) =>
      line("workers", "change", `drain ${host}`, [host], { step: "drain", undos: [`uncordon ${host}, on success`] }),
    ),
    ...workers.map((host, index) =>
      line("workers", "change", "write /etc/default/kubelet", [host], {
        diff: `@@ -0,0 +1,2 @@\n+NODE_NAME=${host}\n+NODE_IP=192.0.2.${index + 1}\n`,
      }),
    ),
    line("workers", "change", "write /var/lib/kubelet/config.yaml", workers, { diff: DIFF }),
    line("add-ons", "deferred", "apply the metrics", [], { changes: true, reason: "needs <from upgrade the node>" }),
    line("verify", "fails", "assert that all nodes are listed", [], { reason: "node old-1 is not in the inventory" }),
  ];
  return planOf(lines, {
    blockers: ["PodDisruptionBudget shop/db allows no eviction, so the drain of w-2 will wait"],
    disruptions: [
      { kind: "restart", task: "control-plane", targets: ["cp-3", "cp-1", "cp-2"], atOnce: 1, certain: false },
      { kind: "drain", task: "workers", targets: workers, atOnce: 2, certain: true },
      { kind: "irreversible", task: "control-plane", targets: ["upgrade to 1.34.3"], atOnce: 1, certain: true },
    ],
    notes: [{ kind: "warning", text: "The certificates on cp-2 expire in 12 days." }],
    leftovers: [{ run: "r0", title: "uncordon w-1", host: "w-1", state: "kept", why: "its upgrade failed" }],
  });
}

/** An upgrade that fails on two workers, is resumed an hour later, and then fails at its last gate. */
export function sampleRun(workerCount = 200): any[] {
  const [cps, workers] = [range("cp-", 3), range("w-", workerCount)];
  const events: any[] = [];
  const at = (second, type, rest) => events.push({ type, time: Date.UTC(2026, 2, 14, 2) + second * 1000, ...rest });
  const invocation = { workflow: "upgrade", inventory: "prod.yaml", params: { version: "1.34.3" }, secretParams: [] };
  const start = (second, sitting) =>
    at(second, "run-started", {
      run: "r1",
      workflow: "upgrade",
      sitting,
      tasks,
      user: "admin",
      machine: "bastion",
      invocation,
    });
  const finish = (second, changes, failures, leftovers) =>
    at(second, "run-finished", {
      run: "r1",
      status: "failed",
      changes,
      failures,
      leftovers,
      approvals: [],
      outputs: {},
    });
  const task = (name, from, to, status = "done", changed = true) => {
    at(from, "task-started", { task: name });
    at(to + 0.001, "task-finished", { task: name, status, changed });
  };
  const step = (task, host, title, from, to, { status = "changed", gate = false, failure, ...change }: any = {}) => {
    const ref = { key: `${task}/${host}/${title}`, task, host, title };
    at(from, "step-started", { ...ref, gate });
    if (status === "changed" && !gate) at(from, "intent", { ...ref, try: 1, summary: title, ...change });
    if (failure) at(to, "step-failed", { ...ref, ...failure });
    else at(to, "step-finished", { ...ref, status: gate ? "passed" : status });
    return { ...ref, ...failure };
  };
  const uncordon = (host, second) => {
    const undo = { id: `u-${host}`, title: `uncordon ${host}`, task: "workers", host };
    at(second, "undo-started", undo);
    at(second + 1, "undo-finished", { ...undo, status: "done" });
  };
  const write = (host, from, failure?) =>
    step("workers", host, "write the kubelet's settings", from, from + 6, { diff: DIFF, failure });

  start(0, "run");
  task("preflight", 0, 6, "done", false);
  task("backup", 7, 19);
  task("binaries", 7, 40);
  step("backup", "cp-1", "snapshot etcd", 7, 19, { detail: 'etcdctl snapshot save "$FILE"' });
  for (const [index, host] of [...cps, ...workers].entries()) {
    step("preflight", host, "check the host", 0, 3 + (index % 4), { status: "right" });
    step("binaries", host, "download kubeadm 1.34.3", 7, 40 - ((index * 7) % 18));
  }
  task("control-plane", 41, 131);
  for (const [index, host] of cps.entries()) {
    step("control-plane", host, "upgrade the node", 41 + index * 30, 59 + index * 30, {
      detail: "kubeadm upgrade node",
    });
    step("control-plane", host, "wait for its four pods", 59 + index * 30, 71 + index * 30, { gate: true });
  }
  task("add-ons", 132, 140);
  step("add-ons", undefined, "apply the add-ons", 132, 140);
  const broken = workers.slice(-2);
  const failures: any[] = [];
  for (const [index, host] of workers.entries()) {
    const from = 132 + Math.floor((index * 10) / workerCount) * 20;
    const undo = { id: `u-${host}`, run: "r1", title: `uncordon ${host}`, task: "workers", host, when: "success" };
    at(from, "undo-owed", { undo });
    step("workers", host, `drain ${host}`, from, from + 4 + (index % 3));
    if (broken.includes(host)) {
      const output = `Mar 14 02:05:${10 + (index % 9)} ${host} kubelet: no space left on device\n`;
      const failure = { reason: "command", message: "the command ended with status 1", exit: 1, output };
      failures.push(
        write(host, from + 6, { ...failure, command: "systemctl restart kubelet", source: "upgrade.yaml:41" }),
      );
      continue;
    }
    write(host, from + 6);
    step("workers", host, `wait for Node ${host}`, from + 12, from + 18, { gate: true });
    uncordon(host, from + 18);
  }
  task("workers", 132, 332, "failed");
  const kept = broken.map((host) => ({
    run: "r1",
    title: `uncordon ${host}`,
    host,
    state: "kept",
    why: "its block failed",
  }));
  finish(333, 3 * workerCount + 6, failures, kept);

  start(4000, "resume");
  task("workers", 4000, 4010);
  for (const host of broken) {
    write(host, 4001);
    uncordon(host, 4008);
  }
  at(4009, "note", { kind: "fixed", text: "The kubelet starts again.", host: broken[0] });
  task("verify", 4011, 4071, "failed", false);
  const failure = {
    reason: "timeout",
    message: "not ready after 1m: 2 of 5 pods",
    source: "upgrade.yaml:60",
    findings: [finding],
  };
  const stuck = step("verify", undefined, "wait for DaemonSet sync", 4011, 4071, { gate: true, failure });
  finish(
    4072,
    2,
    [stuck],
    [{ run: "r1", title: "restore APIService metrics", state: "owed", why: "the API did not answer" }],
  );
  return events.sort((a, b) => a.time - b.time);
}

export const firstSitting = (events) => events.slice(0, events.findIndex(({ type }) => type === "run-finished") + 1);
