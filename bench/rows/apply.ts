import assert from "node:assert/strict";
import { stringify } from "yaml";
import { apiServer } from "../support/kube.ts";
import { measure } from "../support/measure.ts";

const COLLECTIONS = [
  ["/api/v1", "serviceaccounts"],
  ["/api/v1", "configmaps"],
  ["/api/v1", "services"],
  ["/apis/apps/v1", "deployments"],
];

function application(name) {
  const labels = { app: name };
  const object = (apiVersion, kind, fields = {}) => ({ apiVersion, kind, metadata: { name, labels }, ...fields });
  const containers = [{ name: "main", image: "web:1", envFrom: [{ configMapRef: { name } }] }];
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers } };
  return [
    object("v1", "ServiceAccount"),
    object("v1", "ConfigMap", { data: { LEVEL: "2", NAME: name } }),
    object("v1", "Service", { spec: { selector: labels, ports: [{ port: 80 }] } }),
    object("apps/v1", "Deployment", { spec: { selector: { matchLabels: labels }, template } }),
  ];
}

export default async function (bench) {
  const { must, keelhaul, kubectl, newNamespace } = await apiServer(bench);
  const applications = bench.scaled(125);
  const objects = Array.from({ length: applications }, (_, index) => application(`app-${index}`)).flat();
  const documents = objects.map((object) => stringify(object, { aliasDuplicateObjects: false }));
  const manifests = bench.write("objects.yaml", documents.join("---\n"));
  const workflow = bench.write("flow.yaml", {
    name: "objects",
    params: { namespace: { type: "string" } },
    steps: [{ apply: { from: "objects.yaml", namespace: "${{ params.namespace }}" } }],
  });

  async function applyAnew(commandFor) {
    const namespace = await newNamespace();
    const { sample } = await measure(commandFor(namespace));
    for (const [group, plural] of COLLECTIONS) {
      const { items } = await must("GET", `${group}/namespaces/${namespace}/${plural}?labelSelector=app`);
      assert.equal(items.length, applications);
    }
    return sample;
  }

  await bench.compare({
    job: `Apply ${objects.length} new objects`,
    ours: () => applyAnew((namespace) => keelhaul("run", workflow, "--yes", "--set", `namespace=${namespace}`)),
    baseline: {
      name: "`kubectl apply --server-side`",
      run: () => applyAnew((namespace) => kubectl("apply", "--server-side", "-f", manifests, "-n", namespace)),
    },
    goal: "2× faster",
    met: (ours, theirs) => ours.seconds * 2 <= theirs.seconds,
    runs: 5,
    warmUp: true,
  });
}
