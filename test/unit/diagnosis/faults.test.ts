import { describe, expect, test } from "vitest";
import { diagnose, wantedLogs } from "../../../src/diagnosis/index.ts";
import { ObjectSet } from "../../../src/readiness/index.ts";
import {
  apiService,
  cluster,
  condition,
  crashing,
  kubeletConfig,
  lease,
  machineConfig,
  NONE_READY,
  node,
  object,
  pod,
  pool,
  service,
  unschedulable,
  workload,
} from "../../support/objects.ts";

const causes = (findings) => findings.map(({ cause }) => cause);
const MASTER = {
  labels: { "node-role.kubernetes.io/master": "" },
  taints: [{ key: "node-role.kubernetes.io/master", effect: "NoSchedule" }],
};
const WORKER = { labels: { "node-role.kubernetes.io/worker": "" } };

describe("Deadlock and Reboot", () => {
  const metrics = workload("Deployment", "kube-system/metrics");
  const api = (available) => apiService("v1beta1.metrics.k8s.io", "kube-system/metrics", available);
  const dead = api(condition("Available", "False", "FailedDiscoveryCheck"));
  const manager = (state) => pod("kube-system/kube-controller-manager-cp-1", { nodeName: "cp-1", ...state });
  const complaint =
    "unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: the server is currently unable to handle the request";
  const log = (name, container, text = `I0301 starting\nF0301 ${complaint}`) => [
    { namespace: "kube-system", pod: name, container, previous: true, text },
  ];
  const logs = log("kube-controller-manager-cp-1", "main");
  // Nothing maintains these: the Deployment says 1/1 and its endpoint is ready, with no pod.
  const stale = [node("cp-1"), metrics, service("kube-system/metrics", ["metrics-gone"])];
  const expired = lease("kube-system/kube-controller-manager", 300);

  test.each([
    ["a crash loop and an expired lease", [manager(crashing()), expired, dead]],
    [
      "a lease that each short life renews",
      [manager(crashing()), lease("kube-system/kube-controller-manager", 2), dead],
    ],
    ["an APIService that still says Available", [manager(crashing()), expired, api(condition("Available", "True"))]],
  ])("A2: one finding names the APIService, given %s", (_, objects) => {
    const findings = diagnose({ objects: cluster(stale, objects), logs });
    expect(causes(findings)).toEqual(["discovery-deadlock"]);
    expect(findings[0].summary).toContain("APIService v1beta1.metrics.k8s.io");
    expect(findings[0].evidence.join()).toContain("kubectl delete apiservice v1beta1.metrics.k8s.io");
  });

  test("comes first although the controller manager's pod and a dead node say Ready", () => {
    const evidence = { objects: cluster(stale, manager({}), expired, dead, node("w-1", { silentFor: 300 })) };
    const wanted = wantedLogs(evidence);
    expect(wanted.map(({ previous }) => previous)).toEqual([true, false]);
    const findings = diagnose({ ...evidence, logs: log(wanted[0].pod, wanted[0].container) });
    expect(causes(findings)).toEqual(["discovery-deadlock", "node-not-ready"]);
  });

  test("explains a gate on the backend, and one that has matched nothing", () => {
    const evidence = { objects: cluster(stale, manager(crashing()), expired, dead), logs };
    expect(diagnose(evidence, { about: [metrics] })[0].chain[0]).toBe(
      "Deployment kube-system/metrics: the status says 1 ready, but it has no pod",
    );
    expect(causes(diagnose(evidence, { about: [] }))).toEqual(["discovery-deadlock"]);
  });

  test("without a log it is only likely, and another dying message rules it out", () => {
    const objects = cluster(stale, manager(crashing()), expired, dead);
    expect(diagnose({ objects })[0].summary).toContain("most likely");
    const [finding] = diagnose({ objects, logs: log("kube-controller-manager-cp-1", "main", "unknown flag: --oops") });
    expect(finding.cause).toBe("no-controller-manager");
    expect(finding.evidence).toContain("log: unknown flag: --oops");
  });

  test("a controller manager that complains and carries on is no deadlock", () => {
    const objects = cluster(manager({}), lease("kube-system/kube-controller-manager", 1), dead);
    expect(causes(diagnose({ objects, logs }))).toEqual(["api-service-down"]);
    const survived = log(
      "kube-controller-manager-cp-1",
      "main",
      `E0301 1 resource_quota_controller.go:446] ${complaint}`,
    );
    const stopped = cluster(manager({}), expired, dead);
    expect(
      diagnose({ objects: stopped, logs: survived.map((one) => ({ ...one, container: "kube-controller-manager" })) })[0]
        .cause,
    ).toBe("no-controller-manager");
  });

  test("Reboot: OpenShift 3, with no leases and a backend that runs", () => {
    const controllers = pod("kube-system/master-controllers-m1", crashing());
    const objects = new ObjectSet([
      controllers,
      dead,
      metrics,
      ...service("kube-system/metrics", ["metrics-1"]),
      pod("kube-system/metrics-1", { labels: { app: "metrics" } }),
    ]);
    const findings = diagnose({ objects, logs: log("master-controllers-m1", "main") });
    expect(causes(findings)).toEqual(["discovery-deadlock"]);
    expect(findings[0].chain.at(-1)).toContain("fails discovery");
  });
});

describe("Race", () => {
  const sync = workload("DaemonSet", "openshift-node/sync", {
    replicas: 2,
    status: { numberReady: 1, numberAvailable: 1 },
  });
  const own = { owner: sync, labels: { app: "sync" }, hostNetwork: true, nodeSelector: { compute: "true" } };
  const pinned = {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["cp-1"] }] }],
    },
  };
  const noNetwork = [condition("Ready", "False", "KubeletNotReady", "NetworkReady=false reason:NetworkPluginNotReady")];
  const namespace = (annotations) =>
    object("v1", "Namespace", "openshift-node", { metadata: { annotations }, status: { phase: "Active" } });
  const base = [node("w-1", { labels: { compute: "true" } }), pod("openshift-node/sync-a", own)];
  const blocked = pod("openshift-node/sync-b", {
    ...own,
    affinity: { nodeAffinity: pinned },
    ...unschedulable("0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."),
  });

  test("P1: the missing annotation, with the failed network as its symptom", () => {
    const objects = cluster(
      base,
      sync,
      blocked,
      namespace({ "openshift.io/sa.scc.mcs": "s0" }),
      node("cp-1", { conditions: noNetwork }),
    );
    const findings = diagnose({ objects });
    expect(causes(findings)).toEqual(["namespace-node-selector"]);
    expect(findings[0].chain).toContain("1 pod cannot start on cp-1");
    expect(findings[0].fix).toBe(
      "kubectl annotate namespace openshift-node openshift.io/node-selector= --overwrite && kubectl -n openshift-node delete pod sync-b",
    );
  });

  test("once the annotation is there, only the old pods are left to delete", () => {
    const objects = cluster(
      base,
      sync,
      blocked,
      node("cp-1"),
      namespace({ "openshift.io/node-selector": "", "openshift.io/sa.scc.mcs": "s0" }),
    );
    expect(diagnose({ objects })[0].fix).toBe("kubectl -n openshift-node delete pod sync-b");
  });

  test("is found where the DaemonSet looks complete, having made no pod for the masters", () => {
    const objects = cluster(base, workload("DaemonSet", "openshift-node/sync"), node("cp-1"), namespace({}));
    expect(diagnose({ objects })[0].chain).toContain("it has no pod on cp-1");
  });
});

describe("Router", () => {
  const operator = object("config.openshift.io/v1", "ClusterOperator", "ingress", {
    status: { conditions: [condition("Available", "False", "IngressUnavailable", 'ingress "default" not available')] },
  });
  const controller = object("operator.openshift.io/v1", "IngressController", "openshift-ingress-operator/default", {
    status: { conditions: [condition("Available", "False")] },
  });
  const routers = (status) => workload("Deployment", "openshift-ingress/router-default", { replicas: 2, status });
  const router = (name, state) =>
    pod(`openshift-ingress/${name}`, {
      labels: {
        app: "router-default",
        "ingresscontroller.operator.openshift.io/deployment-ingresscontroller": "default",
      },
      nodeSelector: WORKER.labels,
      ...state,
    });

  test("P2: no compute node", () => {
    const pending = unschedulable("0/1 nodes are available: 1 node(s) had untolerated taint(s).");
    const findings = diagnose({
      objects: cluster(
        operator,
        controller,
        routers(NONE_READY),
        node("m-1", MASTER),
        router("a", pending),
        router("b", pending),
      ),
    });
    expect(causes(findings)).toEqual(["router-no-compute-nodes"]);
    expect(findings[0].chain[0]).toContain('ingress "default" not available');
    expect(findings[0].evidence.join()).toContain("cloud load balancer");
    expect(findings[0].fix).toContain(`'{"spec":{"mastersSchedulable":true}}'`);
  });

  test("no compute node, from the operator and the nodes alone", () => {
    expect(causes(diagnose({ objects: cluster(operator, node("m-1", MASTER)) }))).toEqual(["router-no-compute-nodes"]);
  });

  test("P2: one compute node", () => {
    const pending = unschedulable(
      "0/2 nodes are available: 1 node(s) didn't match pod anti-affinity rules, 1 node(s) had untolerated taint(s).",
    );
    const objects = cluster(
      operator,
      controller,
      routers({ readyReplicas: 1, availableReplicas: 1 }),
      node("m-1", MASTER),
      node("w-1", WORKER),
      router("a", {}),
      router("b", pending),
    );
    const findings = diagnose({ objects });
    expect(causes(findings)).toEqual(["router-too-few-nodes"]);
    expect(findings[0].fix).toContain('{"replicas":1}');
  });

  test("routers that are ready on masters which the load balancer leaves out", () => {
    const [balancer, slice] = service("openshift-ingress/router-default", ["a"], {
      type: "LoadBalancer",
      externalTrafficPolicy: "Local",
    });
    const rest = [
      { ...balancer, status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } } },
      slice,
      router("a", { nodeName: "m-1" }),
    ];
    const excluded = { labels: { ...MASTER.labels, "node.kubernetes.io/exclude-from-external-load-balancers": "" } };
    expect(causes(diagnose({ objects: cluster(rest, node("m-1", excluded)) }))).toEqual(["router-load-balancer"]);
    expect(diagnose({ objects: cluster(rest, node("m-1", { labels: MASTER.labels })) })).toEqual([]);
  });
});

test("M3, Pool name: the suffix is the cause, not the KubeletConfig that fails", () => {
  const name = "ran-du-eng1-smci00-profile0";
  const stray = `99-${name}-generated-kubelet-kubelet`;
  const second = kubeletConfig("second", name, [
    condition("Failure", "False", undefined, "could not get kubelet config key: error converting kubelet to int"),
  ]);
  const objects = cluster(
    pool(name, { sources: [stray] }),
    machineConfig(stray, name),
    kubeletConfig("first", name, [condition("Success", "True")], "kubelet"),
    second,
  );
  for (const findings of [diagnose({ objects }), diagnose({ objects }, { about: [second] })]) {
    expect(causes(findings)).toEqual(["kubelet-config-suffix"]);
    expect(findings[0].chain[0]).toContain("KubeletConfig second: Failure=False");
    expect(findings[0].fix).toBe("keelhaul run openshift/kubelet-config --set repair=true");
  }
});
