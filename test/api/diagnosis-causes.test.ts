import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { diagnose } from "../../src/diagnosis/index.ts";
import { ObjectSet } from "../../src/readiness/index.ts";
import { loadSaved } from "../../src/saved/index.ts";
import { parseManifests } from "../../src/source/manifests.ts";
import { startApiServer } from "../support/api-server.ts";
import { requestCertificate } from "../support/certificates.ts";
import { object } from "../support/objects.ts";
import { sh } from "../support/processes.ts";
import { kubernetesDir } from "../support/tools.ts";

// The causes that rest on the wording of the real scheduler, controllers and admission plugins.

const KINDS =
  "nodes,ns,pods,deploy,rs,ds,events,svc,endpointslices,pvc,sc,csr,apiservices,validatingwebhookconfigurations";
const SOON = { timeout: 40_000, interval: 300 };
const CP = "node-role.kubernetes.io/control-plane";
let server;

const container = (fields = {}) => ({ containers: [{ name: "main", image: "app:1", ...fields }] });
const app = (namespace, spec = {}, { kind = "Deployment", ...rest }: any = {}) => [
  object("v1", "Namespace", namespace),
  object("apps/v1", kind, `${namespace}/app`, {
    spec: {
      selector: { matchLabels: { app: "app" } },
      template: { metadata: { labels: { app: "app" } }, spec: { ...container(), ...spec } },
      ...rest,
    },
  }),
];
const create = (...items) =>
  server.kubectl("create", "-f", "-", {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items: items.flat() }),
  });
const annotated = ([namespace, workload]) => [
  {
    ...namespace,
    metadata: { ...namespace.metadata, annotations: { "scheduler.alpha.kubernetes.io/node-selector": "role=compute" } },
  },
  workload,
];

beforeAll(async () => {
  server = await startApiServer({
    scheduler: true,
    controllers: ["deployment", "replicaset", "daemonset", "resourcequota", "namespace", "persistentvolume-binder"],
    extraArgs: ["--enable-admission-plugins=PodNodeSelector", "--disable-admission-plugins=TaintNodesByCondition"],
  });
  const status = {
    allocatable: { cpu: "2", memory: "4Gi", pods: "100" },
    conditions: [{ type: "Ready", status: "True" }],
  };
  const node = (name, role, spec) =>
    object("v1", "Node", name, { metadata: { labels: { "kubernetes.io/hostname": name, role } }, spec, status });
  const apart = {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: { app: "app" } } },
      ],
    },
  };
  const quota = app("quota");
  await create(
    node("cp-1", "control", { taints: [{ key: CP, effect: "NoSchedule" }] }),
    node("w-1", "compute", {}),
    node("w-2", "spare", { unschedulable: true }),
    quota[0],
    object("v1", "ResourceQuota", "quota/none", { spec: { hard: { pods: "0" } } }),
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "policy", {
      webhooks: [
        {
          name: "check.example.test",
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          clientConfig: { service: { namespace: "default", name: "absent" } },
          namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "webhook-without-backend" } },
          rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
        },
      ],
    }),
    app("taint", { nodeSelector: { role: "control" } }),
    app("cordoned", { nodeSelector: { role: "spare" } }),
    app("node-selector", { nodeSelector: { disk: "ssd" } }),
    app("anti-affinity", { affinity: apart }, { replicas: 2 }),
    app("host-port", container({ ports: [{ containerPort: 80, hostPort: 8080 }] }), { replicas: 2 }),
    app("insufficient-resources", container({ resources: { requests: { cpu: "64" } } })),
    app("unbound-volume", { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] }),
    object("v1", "PersistentVolumeClaim", "unbound-volume/data", {
      spec: { storageClassName: "fast", accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    }),
    annotated(app("namespace-node-selector", { tolerations: [{ operator: "Exists" }] }, { kind: "DaemonSet" })),
    quota[1],
    app("webhook-without-backend"),
  );
});
afterAll(() => server?.stop());

async function findings(about?) {
  const objects = parseManifests(await server.kubectl("get", KINDS, "-A", "-o", "json"), "kubectl");
  return diagnose({ objects: new ObjectSet(objects) }, { about: about && objects.filter(about) });
}

const appIn =
  (namespace) =>
  ({ kind, metadata }) =>
    kind !== "Service" && metadata.namespace === namespace && metadata.name === "app";
const applyFix = async (fix) =>
  sh(fix, {
    KUBECONFIG: server.kubeconfig,
    KUBECACHEDIR: join(server.dir, "cache"),
    PATH: `${await kubernetesDir()}:${process.env.PATH}`,
  });
const first = async (about?) => (await findings(about))[0];

test.each([
  ["taint", `taint ${CP}:NoSchedule on cp-1`],
  ["cordoned", "cordoned: w-2"],
  ["node-selector", "labels disk=ssd"],
  ["anti-affinity", "for each kubernetes.io/hostname"],
  ["host-port", "host port 8080"],
  ["insufficient-resources", "cpu (it asks for 64)"],
  ["unbound-volume", "unbound-volume/data is not bound"],
  ["quota", "ResourceQuota quota/none"],
  ["webhook-without-backend", "check.example.test"],
  ["namespace-node-selector", "node selector role=compute"],
])("P2: %s", async (cause, words) => {
  await expect.poll(() => first(appIn(cause)), SOON).toMatchObject({ cause, summary: expect.stringContaining(words) });
});

test("kubectl cluster-info dump gives the same cause, as a folder and as a stream", async () => {
  const dump = (...flags) => server.kubectl("cluster-info", "dump", "--namespaces", "taint,default", ...flags);
  await dump("--output-directory", join(server.dir, "folder"));
  writeFileSync(join(server.dir, "json"), await dump());
  writeFileSync(join(server.dir, "yaml"), await dump("-o", "yaml"));
  for (const name of ["folder", "json", "yaml"]) {
    expect(diagnose(loadSaved(join(server.dir, name))).map(({ cause }) => cause)).toEqual(["taint"]);
  }
});

test.each(["namespace-node-selector", "webhook-without-backend", "cordoned"])(
  "the fix for %s gets the pods their nodes",
  async (cause) => {
    await applyFix((await first(appIn(cause))).fix);
    // A refused creation is retried after a back-off that has grown meanwhile.
    if (cause === "webhook-without-backend") await server.kubectl("-n", cause, "rollout", "restart", "deployment/app");
    const nodes = async () =>
      (await server.request("GET", `/api/v1/namespaces/${cause}/pods`)).body.items.map(({ spec }) => spec.nodeName);
    if (cause === "namespace-node-selector")
      await expect.poll(async () => new Set(await nodes()), SOON).toEqual(new Set(["cp-1", "w-1", "w-2"]));
    else await expect.poll(nodes, SOON).toContain(cause === "cordoned" ? "w-2" : "w-1");
  },
);

test("a certificate request is traced to the node in its subject, and the fix approves only its kubelet's", async () => {
  await requestCertificate(server, {
    name: "own",
    node: "w-1",
    user: "system:bootstrap:abcdef",
    group: "system:bootstrappers",
  });
  await requestCertificate(server, { name: "foreign", node: "w-1", user: "someone" });
  const pending = async () => (await findings()).filter(({ cause }) => cause === "pending-certificate-requests");
  const [{ summary, fix }] = await pending();
  expect(summary).toContain("The kubelet on w-1 waits");
  await applyFix(fix);
  expect(await pending()).toMatchObject([
    { evidence: [expect.any(String), "The fix leaves out foreign (it is for w-1, but someone asked)."] },
  ]);
  await server.kubectl("certificate", "deny", "foreign");
  expect(await pending()).toEqual([]);
});

test("A4: a namespace that cannot finish terminating names the APIService", async () => {
  const spec = {
    group: "metrics.k8s.io",
    version: "v1beta1",
    groupPriorityMinimum: 100,
    versionPriority: 100,
    insecureSkipTLSVerify: true,
    service: { namespace: "default", name: "absent" },
  };
  await create(
    object("apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", { spec }),
    object("v1", "Namespace", "old"),
  );
  await server.request("DELETE", "/api/v1/namespaces/old");
  await expect
    .poll(() => first(({ kind, metadata }) => kind === "Namespace" && metadata.name === "old"), SOON)
    .toMatchObject({
      summary: expect.stringContaining("APIService v1beta1.metrics.k8s.io"),
      chain: expect.arrayContaining([expect.stringMatching(/^Namespace old: being deleted/)]),
    });
});
