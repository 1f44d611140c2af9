import { ObjectSet } from "../../src/readiness/index.ts";

/** Small Kubernetes objects for the pure rules, all on one cluster clock. */
export const NOW = Date.parse("2026-03-01T12:00:00Z");
export const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
export const cluster = (...objects) => new ObjectSet(objects.flat(Infinity), NOW);

/** `id` is `name` or `namespace/name`. */
export function object(apiVersion, kind, id, { metadata, ...fields }: any = {}) {
  const [name, namespace] = id.split("/").reverse();
  return { apiVersion, kind, metadata: { name, namespace, creationTimestamp: ago(3600), ...metadata }, ...fields };
}

export const condition = (type, status, reason?, message?) => ({ type, status, reason, message });
export const ownedBy = ({ apiVersion, kind, metadata }) => [
  { apiVersion, kind, name: metadata.name, controller: true },
];

export const lease = (id, secondsAgo, spec = {}) =>
  object("coordination.k8s.io/v1", "Lease", id, {
    spec: { holderIdentity: "cp-1_1", renewTime: ago(secondsAgo), leaseDurationSeconds: 40, ...spec },
  });

/** A node and its lease. */
export function node(name, { labels = {}, annotations, silentFor = 3, conditions, ...spec }: any = {}) {
  const status = { conditions: conditions ?? [condition("Ready", "True", "KubeletReady")] };
  const metadata = { labels: { "kubernetes.io/hostname": name, ...labels }, annotations };
  return [object("v1", "Node", name, { metadata, spec, status }), lease(`kube-node-lease/${name}`, silentFor)];
}

export function pod(id, { labels, owner, metadata, status, ...spec }: any = {}) {
  return object("v1", "Pod", id, {
    metadata: { labels, ownerReferences: owner && ownedBy(owner), ...metadata },
    spec: { nodeName: "w-1", restartPolicy: "Always", containers: [{ name: "main", image: "app:1" }], ...spec },
    status: status ?? { phase: "Running", conditions: [condition("Ready", "True")] },
  });
}

export const unschedulable = (message) => ({
  nodeName: undefined,
  status: { phase: "Pending", conditions: [condition("PodScheduled", "False", "Unschedulable", message)] },
});

export const stuck = (container, phase = "Running") => ({
  status: {
    phase,
    conditions: [condition("Ready", "False", "ContainersNotReady")],
    containerStatuses: [{ name: "main", ready: false, restartCount: 0, ...container }],
  },
});

export const crashing = (terminated = { exitCode: 1, reason: "Error" }) =>
  stuck({ restartCount: 5, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: { terminated } });

/** A workload whose pods carry `app=NAME`, and whose status says that all is well unless told otherwise. */
export function workload(kind, id, { replicas = 1, status, metadata, template = {}, ...spec }: any = {}) {
  const labels = { app: id.split("/")[1] };
  const counts =
    kind === "DaemonSet"
      ? {
          desiredNumberScheduled: replicas,
          updatedNumberScheduled: replicas,
          numberReady: replicas,
          numberAvailable: replicas,
        }
      : { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
  return object("apps/v1", kind, id, {
    metadata: { generation: 1, ...metadata },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: template }, ...spec },
    status: { observedGeneration: 1, ...counts, ...status },
  });
}

export const NONE_READY = { readyReplicas: 0, availableReplicas: 0 };

/** A Service that selects `app=NAME`, and its slice with these pods as ready endpoints. */
export function service(id, pods = [], spec = {}) {
  const name = id.split("/")[1];
  return [
    object("v1", "Service", id, { spec: { selector: { app: name }, ...spec } }),
    object("discovery.k8s.io/v1", "EndpointSlice", `${id}-x1`, {
      metadata: { labels: { "kubernetes.io/service-name": name } },
      endpoints: pods.map((pod) => ({ conditions: { ready: true }, targetRef: { kind: "Pod", name: pod } })),
    }),
  ];
}

export function apiService(name, backend, available) {
  const [namespace, service] = backend.split("/");
  const [version, ...group] = name.split(".");
  return object("apiregistration.k8s.io/v1", "APIService", name, {
    spec: { group: group.join("."), version, service: { namespace, name: service } },
    status: { conditions: [available] },
  });
}

const MCO = "machineconfiguration.openshift.io";

export function pool(name, { render = "rendered-1", current = render, sources = [], status, ...spec }: any = {}) {
  const counts = { machineCount: 1, updatedMachineCount: 1, readyMachineCount: 1 };
  return object(`${MCO}/v1`, "MachineConfigPool", name, {
    metadata: { generation: 1, labels: { pool: name } },
    spec: {
      machineConfigSelector: { matchLabels: { role: name } },
      nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${name}`]: "" } },
      configuration: { name: render, source: sources.map((source) => ({ name: source })) },
      ...spec,
    },
    status: {
      observedGeneration: 1,
      configuration: { name: current },
      ...counts,
      conditions: [condition("Updated", "True")],
      ...status,
    },
  });
}

export const machineConfig = (name, role, files = {}) =>
  object(`${MCO}/v1`, "MachineConfig", name, {
    metadata: { labels: role && { role } },
    spec: {
      config: { storage: { files: Object.entries(files).map(([path, source]) => ({ path, contents: { source } })) } },
    },
  });

export const kubeletConfig = (name, poolName, conditions, suffix = "") =>
  object(`${MCO}/v1`, "KubeletConfig", name, {
    metadata: { generation: 1, annotations: { [`${MCO}/mc-name-suffix`]: suffix } },
    spec: { machineConfigPoolSelector: { matchLabels: { pool: poolName } }, kubeletConfig: { maxPods: 500 } },
    status: { conditions },
  });

export const event = (about, reason, message, secondsAgo = 10) =>
  object("v1", "Event", `${about.metadata.namespace ?? "default"}/${about.metadata.name}.${reason}.${secondsAgo}`, {
    involvedObject: { kind: about.kind, namespace: about.metadata.namespace, name: about.metadata.name },
    type: "Warning",
    reason,
    message,
    lastTimestamp: ago(secondsAgo),
  });
