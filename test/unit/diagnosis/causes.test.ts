import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { DIAGNOSIS_KINDS, diagnose, wantedLogs } from "../../../src/diagnosis/index.ts";
import { loadSaved } from "../../../src/saved/index.ts";
import {
  ago,
  apiService,
  cluster,
  condition,
  crashing,
  event,
  kubeletConfig,
  lease,
  NONE_READY,
  node,
  object,
  ownedBy,
  pod,
  pool,
  service,
  stuck,
  unschedulable,
  workload,
} from "../../support/objects.ts";
import { hasOutside, outside } from "../../support/outside.ts";

const causes = (findings) => findings.map(({ cause }) => cause);
const web = workload("StatefulSet", "shop/web", { replicas: 2, status: NONE_READY });
const webPod = (index, state) => pod(`shop/web-${index}`, { owner: web, labels: { app: "web" }, ...state });
/** A workload, its Service and two pods in this state. */
const app = (state) => [web, service("shop/web"), webPod(0, state), webPod(1, state)];
const waiting = (reason, message?) => stuck({ image: "app:1", state: { waiting: { reason, message } } }, "Pending");
const says = (reason, message) => event(webPod(0, {}), reason, message);
const notReady = (message) => ({ conditions: [condition("Ready", "False", "KubeletNotReady", message)] });
const NO_CNI = notReady("container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady");
const TAINTED = unschedulable(
  "0/1 nodes are available: 1 node(s) had untolerated taint {node.kubernetes.io/not-ready: }.",
);

const budget = object("policy/v1", "PodDisruptionBudget", "shop/db", {
  spec: { minAvailable: 1, selector: { matchLabels: { app: "db" } } },
  status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 },
});
const db = workload("StatefulSet", "shop/db");
const guarded = [budget, db, pod("shop/db-0", { owner: db, labels: { app: "db" } })];
const degraded = pool("worker", {
  status: {
    conditions: [condition("Degraded", "True"), condition("NodeDegraded", "True", "", "failed to drain node: w-1")],
  },
});
const terminating = (...conditions) =>
  object("v1", "Namespace", "old", {
    metadata: { deletionTimestamp: ago(600) },
    status: { phase: "Terminating", conditions },
  });
const undiscovered = terminating(
  condition(
    "NamespaceDeletionDiscoveryFailure",
    "True",
    "DiscoveryFailed",
    "unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery: metrics.k8s.io/v1beta1",
  ),
);
const webhook = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "policy", {
  webhooks: [
    {
      name: "check.example.test",
      failurePolicy: "Fail",
      clientConfig: { caBundle: "eA==", service: { namespace: "shop", name: "web" } },
    },
  ],
});
const refused = (message) => [web, service("shop/web"), pod("shop/other"), event(web, "FailedCreate", message)];
const request = (username, conditions = []) =>
  object("certificates.k8s.io/v1", "CertificateSigningRequest", `csr-${username.slice(-3)}`, {
    spec: { signerName: "kubernetes.io/kube-apiserver-client-kubelet", username },
    status: { conditions },
  });

const job = object("batch/v1", "Job", "shop/migrate", {
  spec: { selector: { matchLabels: { app: "migrate" } } },
  status: { conditions: [{ ...condition("Failed", "True"), lastTransitionTime: ago(60) }] },
});

/** The cause, the cluster, and words that the finding must hold. The scheduler's reasons are in the API tests. */
const CASES = [
  [
    "image-pull",
    [app(waiting("ImagePullBackOff")), says("Failed", 'Failed to pull image "app:1": not found')],
    "no such image or tag",
  ],
  [
    "missing-config",
    [app(waiting("CreateContainerConfigError", 'secret "db" not found'))],
    "kubectl -n shop create secret generic db",
  ],
  [
    "missing-config",
    [app(waiting("CreateContainerConfigError", "couldn't find key url in ConfigMap shop/env"))],
    "ConfigMap shop/env has no key url",
  ],
  [
    "missing-config",
    [
      web,
      webPod(0, waiting("ContainerCreating")),
      says("FailedMount", 'MountVolume.SetUp failed for volume "c" : configmap "conf" not found'),
    ],
    "ConfigMap shop/conf does not exist",
  ],
  ["crash-loop", [app(crashing()), says("Unhealthy", "Liveness probe failed: refused")], "exit code 1"],
  [
    "out-of-memory",
    [
      app({
        ...crashing({ exitCode: 137, reason: "OOMKilled" }),
        containers: [{ name: "main", resources: { limits: { memory: "64Mi" } } }],
      }),
    ],
    "--limits=memory=128Mi",
  ],
  [
    "failing-probe",
    [web, webPod(0, stuck({ state: { running: {} } })), says("Unhealthy", "Readiness probe failed: statuscode: 503")],
    "readiness probe",
  ],
  [
    "failing-probe",
    [web, webPod(0, crashing({ exitCode: 137, reason: "Error" })), says("Unhealthy", "Liveness probe failed: timeout")],
    "keeps restarting it",
  ],
  [
    "no-scheduler",
    [app({ nodeName: undefined, status: { phase: "Pending" } }), lease("kube-system/kube-scheduler", 90)],
    "last renewed 90s ago",
  ],
  ["no-controller-manager", [web, lease("kube-system/kube-controller-manager", 600)], "no pod is created"],
  ["node-not-ready", [app(crashing()), node("w-1", { silentFor: 120 })], "ssh -- w-1 'sudo systemctl restart kubelet'"],
  ["node-not-ready", [node("w-1", notReady("container runtime is down"))], "restart containerd"],
  ["no-pod-network", [app(TAINTED), node("w-1", NO_CNI), node("w-2", NO_CNI)], "w-1, w-2"],
  [
    "no-pod-network",
    [
      web,
      webPod(0, waiting("ContainerCreating")),
      says("FailedCreatePodSandBox", "failed to setup network for sandbox"),
    ],
    "CNI plugin",
  ],
  [
    "image-pull",
    [
      app(TAINTED),
      node("w-1", NO_CNI),
      pod("kube-flannel/kube-flannel-ds-x", { hostNetwork: true, ...waiting("ErrImagePull", "i/o timeout") }),
    ],
    "Node w-1: Ready=False",
  ],
  [
    "pending-certificate-requests",
    [node("w-1", { silentFor: 900 }), request("system:node:w-1"), request("system:node:w-9")],
    'kubectl certificate approve csr-w-1"',
  ],
  ["service-without-endpoints", [service("shop/wbe"), pod("shop/other")], "no pod in shop has the labels app=wbe"],
  [
    "webhook-without-backend",
    [webhook, refused('Internal error occurred: failed calling webhook "check.example.test": no endpoints')],
    "ValidatingWebhookConfiguration policy",
  ],
  ["crash-loop", [webhook, app(crashing())], "ValidatingWebhookConfiguration policy: webhook check.example.test"],
  ["quota", refused('pods "web-0" is forbidden: exceeded quota: small, requested: pods=1'), "edit resourcequota/small"],
  [
    "pods-refused",
    refused('pods "web-0" is forbidden: violates PodSecurity "restricted:latest"'),
    "violates PodSecurity",
  ],
  [
    "namespace-terminating",
    [terminating(condition("NamespaceFinalizersRemaining", "True", "", "example.test/hold in 1 resource instances"))],
    "example.test/hold",
  ],
  [
    "blocking-budget",
    [guarded, degraded, node("w-1", { unschedulable: true, labels: { "node-role.kubernetes.io/worker": "" } })],
    "scale statefulset/db --replicas=2",
  ],
  [
    "unexplained",
    [pod("shop/odd", { status: { containerStatuses: 3 } })],
    "Pod shop/odd: a field does not have the shape",
  ],
  [
    "node-updating",
    [node("w-1", { silentFor: 90, annotations: { "machineconfiguration.openshift.io/state": "Working" } })],
    "has not come back yet",
  ],
  [
    "pod-affinity",
    [app(unschedulable("0/1 nodes are available: 1 node(s) didn't match pod affinity rules."))],
    "its pod affinity",
  ],
  [
    "container-failed",
    [
      job,
      pod("shop/migrate-x", {
        owner: job,
        labels: { app: "migrate" },
        ...stuck({ state: { terminated: { exitCode: 3 } } }, "Failed"),
      }),
    ],
    "Job shop/migrate failed with exit code 3",
  ],
  ["degraded-pool", [degraded], "cannot be drained"],
  ["paused-pool", [pool("worker", { paused: true, current: "rendered-0" })], '{\\"paused\\":false}'],
  [
    "kubelet-config-failure",
    [kubeletConfig("big", "worker", [condition("Failure", "False", "", "clusterDNS is not allowed")])],
    "clusterDNS",
  ],
];

test.each(CASES)("%s (%#) is the one finding", (cause, objects, words) => {
  const findings = diagnose({ objects: cluster(objects) });
  expect(causes(findings)).toEqual([cause]);
  expect(JSON.stringify(findings)).toContain(words);
  expect(JSON.stringify(findings)).not.toMatch(/undefined|NaN/);
  expect(findings[0].fix === undefined).toBe(["unexplained", "namespace-terminating"].includes(cause));
});

const mirror = { annotations: { "kubernetes.io/config.mirror": "x" } };
const revision = (number) => ({ annotations: { "deployment.kubernetes.io/revision": number } });
/** A Deployment at revision 2, with a crashing pod of this revision. */
function rolledOut(number, reason) {
  const conditions = [condition("Progressing", "True", reason)];
  const top = workload("Deployment", "shop/api", { metadata: revision("2"), status: { ...NONE_READY, conditions } });
  const owner = workload("ReplicaSet", "shop/api-1", {
    metadata: { ...revision(number), ownerReferences: ownedBy(top) },
  });
  return [top, owner, pod("shop/api-1-x", { owner, labels: { app: "api" }, ...crashing() })];
}
const criO = node("w-1", notReady("container runtime is down"));
criO[0].status.nodeInfo = { containerRuntimeVersion: "cri-o://1.28.2" };
const drifted = node("w-1", {
  labels: { "node-role.kubernetes.io/worker": "" },
  annotations: {
    "machineconfiguration.openshift.io/state": "Degraded",
    "machineconfiguration.openshift.io/reason": "unexpected on-disk state validating against rendered-1",
  },
});
const noSandbox = [web, webPod(0, waiting("ContainerCreating")), says("FailedCreatePodSandBox", "cni failed")];
const plugin = workload("DaemonSet", "net/calico");

test.each([
  ["kubectl -n shop rollout undo deployment/api", rolledOut("2", "ReplicaSetUpdated")],
  ["kubectl -n shop edit deployment/api", rolledOut("1", "ReplicaSetUpdated")],
  ["kubectl -n shop edit deployment/api", rolledOut("2", "NewReplicaSetAvailable")],
  ["kubectl -n shop replace --force -f CORRECTED-MANIFEST.yaml", pod("shop/bare", crashing())],
  ["kubectl -n shop set image pod/bare main=IMAGE", pod("shop/bare", waiting("ErrImagePull"))],
  [
    /^ssh -t -- w-1 'sudoedit .* name: vip'/,
    pod("kube-system/vip-w-1", { metadata: mirror, ...waiting("ErrImagePull") }),
  ],
  ["oc edit etcd.operator.openshift.io/cluster", pod("openshift-etcd/etcd-w-1", { metadata: mirror, ...crashing() })],
  ["kubectl -n shop create serviceaccount web", refused('is forbidden: serviceaccount "web" not found')],
  ["kubectl -n net delete pod/calico-x", [noSandbox, pod("net/calico-x", { hostNetwork: true, owner: plugin })]],
  ["ssh -- w-1 'sudo systemctl restart crio'", criO],
  [/^ssh -- w-1 .*; ssh -- w-2 /, ["w-1", "w-2"].map((name) => node(name, { silentFor: 120 }))],
  [
    "oc debug node/w-1 -- touch /host/run/",
    [drifted, pool("worker", { status: { conditions: [condition("Degraded", "True")] } })],
  ],
])("the fix suits where the fault is kept: %s (%#)", (fix, objects) => {
  expect(diagnose({ objects: cluster(objects) })[0].fix).toMatch(fix);
});

test("a request that a stranger made for a silent node is not why it is silent", () => {
  const foreign = request("system:node:w-1");
  foreign.spec = { ...foreign.spec, username: "someone", request: btoa(btoa("\x0fsystem:node:w-1")) };
  const findings = diagnose({ objects: cluster(node("w-1", { silentFor: 900 }), foreign) });
  expect(findings).toMatchObject([{ fix: "kubectl certificate approve CHECKED-REQUEST" }, { cause: "node-not-ready" }]);
});

test.each([
  ["is Pending", waiting("ContainerCreating")],
  ["is not Ready, and not needed", stuck({ state: { running: {} } })],
])("a budget is not blamed for a pod that %s: the API evicts that", (_, state) => {
  const spare = pod("shop/db-1", { owner: db, labels: { app: "db" }, nodeName: "w-2", ...state });
  const findings = diagnose({ objects: cluster(guarded, spare, node("w-1"), node("w-2", { unschedulable: true })) });
  expect(causes(findings)).not.toContain("blocking-budget");
});

test("A4: a Terminating namespace names the APIService, and no fix strips a finalizer", () => {
  const api = apiService(
    "v1beta1.metrics.k8s.io",
    "kube-system/metrics",
    condition("Available", "False", "ServiceNotFound"),
  );
  for (const objects of [cluster(undiscovered), cluster(undiscovered, api)]) {
    const findings = diagnose({ objects }, { about: [undiscovered] });
    expect(findings).toHaveLength(1);
    expect(findings[0].summary).toContain("APIService v1beta1.metrics.k8s.io");
    expect(findings[0].chain[0]).toMatch(/^Namespace old: being deleted/);
    expect(findings[0].fix).toMatch(/^kubectl delete apiservice.v1beta1.metrics.k8s.io$/);
  }
});

test("a healthy cluster, with its everyday leftovers, has no finding", () => {
  const objects = cluster(
    node("w-1"),
    guarded,
    lease("kube-system/kube-controller-manager", 1),
    pod("shop/done", { restartPolicy: "Never", status: { phase: "Succeeded" } }),
    pod("shop/evicted", { status: { phase: "Failed", reason: "Evicted" } }),
    pod("shop/new", { metadata: { creationTimestamp: ago(2) }, ...waiting("ContainerCreating") }),
    workload("DaemonSet", "shop/windows", { replicas: 0 }),
    workload("Deployment", "shop/idle", { replicas: 0 }),
    service("shop/idle"),
    object("v1", "PersistentVolumeClaim", "shop/later", { status: { phase: "Pending" } }),
    object("example.test/v1", "Widget", "shop/w"),
    pool("worker", { paused: true }),
    request("system:node:w-1", [condition("Approved", "True")]),
    event(db, "FailedCreate", "exceeded quota: small"),
  );
  expect(diagnose({ objects })).toEqual([]);
  expect(wantedLogs({ objects })).toEqual([]);
});

test("one log a crashing workload is wanted, and its last lines are shown as plain text", () => {
  const objects = cluster(app(crashing()));
  const wanted = wantedLogs({ objects });
  expect(wanted).toEqual([{ namespace: "shop", pod: "web-0", container: "main", previous: true }]);
  const [finding] = diagnose({
    objects,
    logs: [{ ...wanted[0], text: `${"noise\n".repeat(50)}\u001b[31mpanic: no database\n` }],
  });
  expect(finding.evidence.filter((line) => line.startsWith("log: "))).toHaveLength(8);
  expect(finding.evidence).toContain("log: panic: no database");
});

test("with `about`, other faults are left out and the chain starts at that object", () => {
  const objects = cluster(app(crashing()), pod("other/p", waiting("ErrImagePull")));
  const findings = diagnose({ objects }, { about: [structuredClone(web)] });
  expect(causes(findings)).toEqual(["crash-loop"]);
  expect(findings[0].chain.slice(0, 2)).toEqual([
    "StatefulSet shop/web: 0 of 2 replicas ready",
    "Pod shop/web-0: container main is in CrashLoopBackOff",
  ]);
  expect(diagnose({ objects }, { about: [] })).toEqual([]);
});

test("where no rule fits, conditions and events are shown and no cause is claimed", () => {
  const widget = object("example.test/v1", "Widget", "shop/w", {
    status: { conditions: [condition("Ready", "False", "Cold")] },
  });
  const findings = diagnose({ objects: cluster(event(widget, "Warming", "still cold")) }, { about: [widget] });
  expect(findings).toMatchObject([
    {
      cause: "unexplained",
      evidence: ["condition Ready=False (Cold)", "event Warming: still cold", expect.any(String)],
    },
  ]);
  expect(findings[0].fix).toBeUndefined();
});

test("a denied read is said, and not taken for none", () => {
  const objects = cluster(db);
  objects.markDenied({ kind: "Pod", group: "" }, "pods is forbidden");
  expect(diagnose({ objects })).toMatchObject([{ cause: "denied-read", evidence: ["Pod: pods is forbidden"] }]);
});

test("no Secret is gathered", () => expect(DIAGNOSIS_KINDS.map(({ kind }) => kind)).not.toContain("Secret"));

test("a name reaches a fix's command as one word", () => {
  const name = "it's $HOME; echo x";
  const [{ fix }] = diagnose({
    objects: cluster(pool(name, { paused: true, current: "rendered-0", machineConfigSelector: {}, nodeSelector: {} })),
  });
  const words = execFileSync("sh", ["-c", `oc() { printf '%s\\n' "$@"; }; ${fix}`], { encoding: "utf8" });
  expect(words.split("\n")).toContain(`machineconfigpool/${name}`);
});

test("5,000 dead nodes under 50,000 pods are one finding", () => {
  const nodes = Array.from({ length: 5000 }, (_, index) => node(`n-${index}`, { silentFor: 100 }));
  const sets = Array.from({ length: 5000 }, (_, index) => workload("StatefulSet", `big/s-${index}`, { replicas: 10 }));
  const pods = sets.flatMap((owner, set) =>
    Array.from({ length: 10 }, (_, index) =>
      pod(`big/s-${set}-${index}`, { owner, labels: { app: `s-${set}` }, nodeName: `n-${(set + index) % 5000}` }),
    ),
  );
  const findings = diagnose({ objects: cluster(nodes, sets, pods) });
  expect(causes(findings)).toEqual(["node-not-ready"]);
  expect(findings[0].summary).toContain("and 4997 more");
});

describe.skipIf(!hasOutside)("real OpenShift dumps", () => {
  const summaries = (scenario) =>
    diagnose(loadSaved(outside("openshift/upgrades", scenario))).map(({ summary }) => summary);

  test.each([
    ["not-upgrading", []],
    ["4.14.1-paused-worker-pool", [/worker is paused/]],
    ["4.14.1-workers-started-updating-multiple-pools", [/No known cause.*kube-storage-version-migrator/]],
    ["4.16.0-single-node", [/No known cause.*network/]],
    [
      "4.14.1-degraded",
      ["control-plane-machine-set", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"].map(
        (name) => new RegExp(`No known cause.* ${name}`),
      ),
    ],
    [
      "4.16.0-ec2-control-plane-updated-pdb-prohibits-draining",
      [/d9vz2 reports that its node is not ready/, /worker is degraded.*cannot be drained/],
    ],
  ])("%s", (scenario, patterns) => {
    expect(summaries(scenario)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  });
});
