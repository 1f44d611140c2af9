import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { requestCertificate } from "../support/certificates.ts";
import { until } from "../support/processes.ts";
import { workspace } from "../support/workspace.ts";

const API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices";
const CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const COPIES = "/api/v1/namespaces/kube-system/configmaps?labelSelector=keelhaul.io/suspended";
const leases = (namespace) => `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
const microTime = (age = 0) => new Date(Date.now() - age).toISOString().replace("Z", "000Z");

let api;
let backend;
/** By group: what its backend answers to discovery. */
const answers = {};

async function send(method, path, body?) {
  const response = await api.request(method, path, body);
  if (response.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(response.body)}`);
  return response.body;
}

beforeAll(async () => {
  // An endpoint cannot be on loopback, so the backend is an ExternalName, which only the other routing follows.
  api = await startApiServer({ controllers: ["replicaset"], extraArgs: ["--enable-aggregator-routing=false"] });
  backend = createServer({ cert: readFileSync(api.certFile), key: readFileSync(api.keyFile) }, (request, response) => {
    const [status, body] = answers[request.url.split("/")[2]] ?? [404, ""];
    response.writeHead(status, { "content-type": "application/json" }).end(body);
  });
  await once(backend.listen(0, "127.0.0.1"), "listening");
  await send("POST", "/api/v1/namespaces/default/services", {
    metadata: { name: "here" },
    spec: { type: "ExternalName", externalName: "localhost" },
  });
  await addNode("n-1", true);
});

afterAll(async () => {
  backend.close();
  await api.stop();
});

afterEach(() => api.kubectl("delete", "apiservices", "-l", "test"));

async function addNode(name, alive, address = "192.0.2.1") {
  const status = { conditions: [{ type: "Ready", status: "True" }], addresses: [{ type: "InternalIP", address }] };
  await send("POST", "/api/v1/nodes", { metadata: { name }, status });
  const spec = { renewTime: microTime(alive ? 0 : 9e6), leaseDurationSeconds: 3600 };
  await send("POST", leases("kube-node-lease"), { metadata: { name }, spec });
}

/** An aggregated API whose backend is this process, or a Service that does not exist. */
async function addApi(group, service = "here") {
  answers[group] = [
    200,
    JSON.stringify({ kind: "APIResourceList", apiVersion: "v1", groupVersion: `${group}/v1`, resources: [] }),
  ];
  const name = `v1.${group}`;
  await api.request(
    "PATCH",
    `${API_SERVICES}/${name}?fieldManager=owner`,
    {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name, labels: { test: "yes" }, annotations: { note: "${{ kept }}" } },
      spec: {
        group,
        version: "v1",
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 9,
        versionPriority: 9,
        service: { namespace: "default", name: service, port: backend.address().port },
      },
    },
    "application/apply-patch+yaml",
  );
  if (service === "here")
    await until(name, async () => (await api.request("GET", `/apis/${group}/v1`)).body.resources, 10_000);
  return name;
}

async function essenceOf(name) {
  const { spec, metadata } = await send("GET", `${API_SERVICES}/${name}`);
  const owners = metadata.managedFields.filter(({ subresource }) => !subresource).map(({ manager }) => manager);
  return { spec, labels: metadata.labels, annotations: metadata.annotations, owners };
}
const exists = async (name) => (await api.request("GET", `${API_SERVICES}/${name}`)).status === 200;

/** A machine of its own: a new state folder. */
function machine(steps = [{ note: "none" }]) {
  const space = workspace({
    "flow.yaml": JSON.stringify({ steps, outputs: steps[0].id ? { it: "${{ steps.it.outputs }}" } : {} }),
  });
  const start = (...words) => space.start([...words, "--kubeconfig", api.kubeconfig, "-o", "json"]);
  async function finish(...words) {
    const result = await start(...words).ended;
    const events = result.stdout
      .split("\n")
      .filter((line) => line.startsWith('{"'))
      .map((line) => JSON.parse(line));
    return { ...result, events, end: events.at(-1), changes: events.filter(({ type }) => type === "intent") };
  }
  return { start, finish, run: (workflow = "flow.yaml", ...more) => finish("run", workflow, "--yes", ...more) };
}

const suspend = (target) => ({ id: "it", suspend: { kind: "APIService", ...target } });
const untilConfigMap = (name) => ({ wait: { kind: "ConfigMap", namespace: "default", name } });
const release = (name) => send("POST", "/api/v1/namespaces/default/configmaps", { metadata: { name } });

describe("suspend", () => {
  test("A2: the object comes back as it was, after a failure too, and no copy stays", async () => {
    const name = await addApi("a.test");
    const before = await essenceOf(name);
    const { code, changes } = await machine([
      suspend({ name }),
      { wait: { kind: "APIService", name, absent: true } },
      { assert: "false" },
    ]).run();
    expect([code, changes.length]).toEqual([1, 2]);
    expect(await essenceOf(name)).toEqual(before);
    expect((await send("GET", COPIES)).items).toEqual([]);
  });

  test("A1: `unavailable` asks discovery, whatever the status says", async () => {
    await Promise.all(["well.test", "sick.test", "empty.test"].map((group) => addApi(group)));
    Object.assign(answers, { "sick.test": [503, ""], "empty.test": [200, ""] });
    expect((await machine([suspend({ unavailable: true })]).run()).end.outputs.it.names).toEqual([
      "v1.empty.test",
      "v1.sick.test",
    ]);
  });

  test.each([
    ["APIService", "v1.apps", "Local"],
    ["secrets", "any", "journal"],
    ["ns", "default", "lost"],
  ])("A3: %s %s is refused", async (kind, name, reason) => {
    const { code, end, changes } = await machine([suspend({ kind, name })]).run();
    expect([code, changes]).toEqual([4, []]);
    expect(end.failures[0].message).toContain(reason);
  });

  test("A3: the copy that an owner has made again is kept", async () => {
    const name = await addApi("owned.test");
    const running = machine([suspend({ name }), untilConfigMap("recreated")]).run();
    await until("it to go", async () => !(await exists(name)));
    await addApi("owned.test", "newer");
    await release("recreated");
    expect((await running).code).toBe(0);
    expect((await essenceOf(name)).spec.service.name).toBe("newer");
  });

  test("A2: another machine puts it back once its run is dead, and not before", async () => {
    const name = await addApi("killed.test");
    const before = await essenceOf(name);
    const first = machine([suspend({ name }), untilConfigMap("resumed")]);
    const running = first.start("run", "flow.yaml", "--yes");
    await until("it to go", async () => !(await exists(name)));
    expect((await machine().run("recover")).code).toBe(4);
    expect(await exists(name)).toBe(false);

    running.child.kill("SIGKILL");
    await running.ended;
    const recovered = await machine().run("recover");
    expect(recovered.code, recovered.output).toBe(0);
    expect(await essenceOf(name)).toEqual(before);
    await release("resumed");
    expect((await first.finish("resume", "--yes")).code).toBe(0);
    expect(await essenceOf(name)).toEqual(before);
  });
});

describe("gates on an aggregated API", () => {
  test("one that is throttled is neither dead nor ready", async () => {
    const name = await addApi("busy.test");
    answers["busy.test"] = [429, ""];
    expect((await machine([suspend({ unavailable: true })]).run()).changes).toEqual([]);
    const { end } = await machine([{ apis_ready: [name], timeout: "2s" }]).run();
    expect(end.failures[0].message).toContain(name);
  });
});

describe("recover with only a kubeconfig", () => {
  test("a dead APIService that blocks nothing is reported and left", async () => {
    const name = await addApi("harmless.test", "missing");
    const { code, changes, events } = await machine().run("recover");
    expect([code, changes]).toEqual([0, []]);
    expect(events.find(({ kind }) => kind === "left").text).toContain(name);
  });

  test("A2: if the backend can never start, the APIService is restored and the error says why", async () => {
    // No kubelet runs here, so the crash loop is written as a kubelet would report it.
    const pods = "/api/v1/namespaces/kube-system/pods";
    const container = { name: "kube-controller-manager", image: "none" };
    const crash = {
      ...container,
      restartCount: 9,
      state: { waiting: { reason: "CrashLoopBackOff" } },
      lastState: { terminated: { exitCode: 255 } },
    };
    await send("POST", pods, { metadata: { name: "kube-controller-manager-n-1" }, spec: { containers: [container] } });
    await send("PATCH", `${pods}/kube-controller-manager-n-1/status`, {
      status: { phase: "Running", containerStatuses: [crash] },
    });
    const name = await addApi("never.test", "missing");
    const before = await essenceOf(name);

    const { code, changes, end } = await machine().run("recover", "--set", "start_timeout=3s");
    await send("DELETE", `${pods}/kube-controller-manager-n-1`);
    expect(code).toBe(1);
    expect(changes[0].summary).toContain(`remove APIService ${name}`);
    expect(end.failures[0].message).toMatch(/backend of v1.never.test.*"missing" not found/);
    expect(await essenceOf(name)).toEqual(before);
  });
});

describe("approve_csrs", () => {
  const BOOTSTRAP = ["system:bootstrap:abcdef", "system:bootstrappers"];
  const OPENSHIFT = ["system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"];
  const self = (node) => [`system:node:${node}`, "system:nodes"];

  const ask = (name, node, [user, group]: string[], names = "", signer = "") =>
    requestCertificate(api, { name, node, user, group, names, signer });
  const approved = async () =>
    (await send("GET", CSRS)).items.filter(({ status }) => status.conditions).map(({ metadata }) => metadata.name);

  test("C1: only known nodes' own requests are approved, in rounds until the nodes are signed in", async () => {
    await Promise.all([
      addNode("n-2", false, "2001:db8:0::2"),
      addNode("n-3", false, "192.0.2.3"),
      addNode("other", false, "192.0.2.9"),
    ]);
    await Promise.all([
      ask("client-bootstrap", "n-2", BOOTSTRAP),
      ask("client-openshift", "n-3", OPENSHIFT),
      ask("not-in-the-list", "other", BOOTSTRAP),
      ask("signed-in-already", "n-1", BOOTSTRAP),
      ask("by-another-node", "n-2", self("n-3")),
      ask("by-a-person", "n-2", ["someone"]),
      ask("serving-by-bootstrap", "n-2", BOOTSTRAP, "DNS:n-2"),
      ask("foreign-address", "n-3", self("n-3"), "DNS:n-3,IP:192.0.2.1"),
      ask("another-signer", "n-2", self("n-2"), "", "kube-apiserver-client"),
    ]);
    const running = machine([
      { id: "it", approve_csrs: { nodes: ["n-1", "n-2", "n-3"], patience: "1m", quiet: "1s" } },
    ]).run();
    await until("the first round", async () => (await approved()).length >= 2);
    await ask("serving-later", "n-2", self("n-2"), "DNS:n-2,IP:2001:db8::2");
    for (const node of ["n-2", "n-3"])
      await send("PATCH", `${leases("kube-node-lease")}/${node}`, { spec: { renewTime: microTime() } });

    const { end } = await running;
    expect(await approved()).toEqual(["client-bootstrap", "client-openshift", "serving-later"]);
    expect(end.outputs.it.left).toHaveLength(6);
  });

  test("C1: a kubelet that renews its lease is signed in, although its Node is not Ready", async () => {
    await addNode("n-4", true, "192.0.2.4");
    await send("PATCH", "/api/v1/nodes/n-4/status", { status: { conditions: [{ type: "Ready", status: "False" }] } });
    await ask("in-its-name", "n-4", BOOTSTRAP);
    const { end } = await machine([{ id: "it", approve_csrs: { nodes: ["n-4"], quiet: "0s" } }]).run();
    expect(end.outputs.it.approved).toEqual([]);
    expect(end.outputs.it.left.map(({ name }) => name)).toContain("in-its-name");

    await send("PATCH", `${leases("kube-node-lease")}/n-4`, { spec: { renewTime: microTime(9e6) } });
    const silent = await machine([{ id: "it", approve_csrs: { nodes: ["n-4"], quiet: "0s" } }]).run();
    expect(silent.end.outputs.it.approved).toMatchObject([{ name: "in-its-name" }]);
  });

  test("C1: with only a kubeconfig, the cluster's Nodes are the known ones", async () => {
    await ask("no-such-node", "stranger", BOOTSTRAP);
    const { end } = await machine([{ id: "it", approve_csrs: { quiet: "0s" } }]).run();
    expect(end.outputs.it.approved).toEqual([{ name: "not-in-the-list", node: "other", kind: "client" }]);
  });
});

test("a backend's gate does not take the API server's refusal of its proxy for the backend's answer", async () => {
  await api.kubectl("create", "role", "see-services", "--verb=get", "--resource=services");
  await api.kubectl("create", "rolebinding", "see-services", "--role=see-services", "--user=limited");
  const name = await addApi("barred.test", "absent");
  const { apiVersion, kind, spec } = await send("GET", `${API_SERVICES}/${name}`);
  const gate = { backends_ready: [{ apiVersion, kind, metadata: { name }, spec }], timeout: "2s" };
  const space = workspace({ "flow.yaml": JSON.stringify({ steps: [gate] }) });
  const { code, output } = await space.keelhaul(["run", "flow.yaml", "--yes", "--kubeconfig", api.limitedKubeconfig]);
  expect([code, output]).toEqual([1, expect.stringMatching(/default\/absent answers 403.*services\/proxy/)]);
});

test("a resumed gate whose `until` reads a secret step has that step run again", async () => {
  const { run, finish } = machine([
    { note: "first" },
    { id: "token", secret: true, at: "localhost", run: "printf open-sesame" },
    { wait: { ...untilConfigMap("word").wait, until: "object.data.word == steps.token.stdout" }, timeout: "2s" },
  ]);
  expect((await run()).code).toBe(1);
  await api.kubectl("create", "configmap", "word", "--from-literal=word=open-sesame");
  const { code, output } = await finish("resume", "--yes");
  expect(code, output).toBe(0);
});
