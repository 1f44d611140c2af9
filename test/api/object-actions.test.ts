import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { startApiServer } from "../support/api-server.ts";
import { answer, definition, faultyFront, must, newNamespace, serveTls } from "../support/kube.ts";
import { hasOutside, outside } from "../support/outside.ts";
import { until } from "../support/processes.ts";
import { workspace } from "../support/workspace.ts";

let server;
beforeAll(async () => {
  server = await startApiServer({ auditLog: true });
});
afterAll(() => server.stop());

const documents = (...objects) => objects.map((object) => stringify(object)).join("---\n");
const configMap = (namespace, name, data = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { namespace, name },
  data,
});
const mapPath = (namespace, name = "") => `/api/v1/namespaces/${namespace}/configmaps${name && `/${name}`}`;
const dataOf = async (namespace, name) => (await server.request("GET", mapPath(namespace, name))).body.data;
const writes = () =>
  server
    .auditEvents()
    .filter(
      ({ userAgent, verb, objectRef }) =>
        userAgent === "keelhaul" && !["get", "list", "watch"].includes(verb) && objectRef?.resource !== "leases",
    );

function job(steps, files = {}, kubeconfig = server.kubeconfig) {
  const space = workspace({ "job.yaml": stringify({ steps }, { aliasDuplicateObjects: false }), ...files });
  const args = ["job.yaml", "--kubeconfig", kubeconfig];
  return {
    ...space,
    begin: () => space.start(["run", ...args, "--yes"]),
    run: (...more) => space.keelhaul(["run", ...args, "--yes", ...more]),
    async succeed() {
      const { code, output } = await this.run();
      expect(code, output).toBe(0);
    },
    async plan() {
      const { stdout, output } = await space.keelhaul(["plan", ...args, "-o", "json"]);
      expect(stdout, output).not.toBe("");
      return JSON.parse(stdout);
    },
    async states() {
      return (await this.plan()).lines.map(({ state }) => state);
    },
  };
}

describe("apply", () => {
  test("U3: a namespace, a CRD and an object that needs both are planned, made in order, and then right", async () => {
    const widget = {
      apiVersion: "example.test/v1",
      kind: "Widget",
      metadata: { namespace: "fresh", name: "w" },
      spec: { size: "${{ 1 + 2 }}" },
    };
    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "fresh" } };
    const files = {
      "all/a.yaml": documents(widget, configMap("fresh", "c")),
      "all/z/b.json": JSON.stringify(namespace),
      "all/z/c.yml": documents(definition("Widget")),
      "all/README.md": "no object",
    };
    const work = job([{ apply: "all" }], files);
    const before = writes().length;
    const plan = await work.plan();
    expect(plan).toMatchObject({ blockers: [], lines: [{ state: "change", summary: "create 4 objects" }] });
    expect(plan.lines[0].diff).toContain("+  size: 3");
    expect(
      writes()
        .slice(before)
        .filter(({ requestURI }) => !requestURI.includes("dryRun=All")),
    ).toEqual([]);

    await work.succeed();
    expect((await must(server, "GET", "/apis/example.test/v1/namespaces/fresh/widgets/w")).spec).toEqual({ size: 3 });
    expect(await work.states()).toEqual(["right"]);
  });

  test("a diff shows only the change, a dropped field is one, and a second run writes nothing", async () => {
    const namespace = await newNamespace(server);
    const maps = (data) =>
      documents(
        ...Array.from({ length: 10 }, (_, index) => configMap(undefined, `c-${index}`, index ? { a: "1" } : data)),
      );
    const work = job([{ apply: { from: "maps.yaml", namespace } }], { "maps.yaml": maps({ a: "1", b: "2" }) });
    await work.succeed();
    const before = writes().length;
    await work.succeed();
    expect(writes()).toHaveLength(before);

    work.write("maps.yaml", maps({ a: "1" }));
    const [{ diff, summary }] = (await work.plan()).lines;
    expect(summary).toBe(`update ConfigMap ${namespace}/c-0 (9 already right)`);
    expect(diff.match(/^[+-] .*/gm)).toEqual(['-  b: "2"']);
    expect(diff).not.toMatch(/resourceVersion|managedFields|uid/);
    await work.succeed();
    expect(await dataOf(namespace, "c-0")).toEqual({ a: "1" });
  });

  test("a conflict stops the step before any change, unless it is forced", async () => {
    const namespace = await newNamespace(server);
    await must(server, "POST", mapPath(namespace), configMap(namespace, "theirs", { a: "theirs" }));
    const from = [configMap(namespace, "new", { a: "1" }), configMap(namespace, "theirs", { a: "ours" })];
    const work = job([{ apply: from }]);
    expect((await work.plan()).blockers).toEqual([expect.stringContaining("force: true")]);
    expect(await work.run()).toMatchObject({ code: 1, output: expect.stringContaining("conflict") });
    expect(await dataOf(namespace, "new")).toBeUndefined();
    await job([{ apply: { from, force: true } }]).succeed();
    expect(await dataOf(namespace, "theirs")).toEqual({ a: "ours" });
  });

  test("${{ }} stays as it is in a URL's objects and with template: false", async () => {
    const namespace = await newNamespace(server);
    const text = (name) => documents(configMap(namespace, name, { a: "${{ theirs }}" }));
    const url = await serveTls(server, (_, response) => response.end(text("remote")));
    const work = job([{ apply: `${url}/a.yaml` }, { apply: { from: "a.yaml", template: false } }], {
      "a.yaml": text("local"),
    });
    const args = ["run", "job.yaml", "--yes", "--kubeconfig", server.kubeconfig];
    expect(await work.keelhaul(args, { SSL_CERT_FILE: server.caFile })).toMatchObject({ code: 0 });
    for (const name of ["remote", "local"]) expect(await dataOf(namespace, name)).toEqual({ a: "${{ theirs }}" });
  });

  test.each([
    ["an unknown field", [{ ...configMap("default", "a"), dta: {} }], /dta/],
    ["a misspelt kind", [{ ...configMap("default", "a"), kind: "ConfigMpa" }], /did you mean "ConfigMap"/],
    ["a missing namespace", [configMap("nowhere", "a")], /"nowhere" not found/],
    ["two versions of one object", [configMap("default", "a"), configMap(undefined, "a", { b: "c" })], /given twice/],
    ["an empty file", [], /no object/],
  ])("%s fails at once", async (_, objects, message) => {
    const { code, output } = await job([{ apply: "a.yaml" }], { "a.yaml": documents(...objects) }).run();
    expect(output).toMatch(message);
    expect(code).not.toBe(0);
  });

  test("W6: a create that a webhook cannot answer yet is tried again, and one object results", async () => {
    const namespace = await newNamespace(server);
    const url = await serveTls(server, async (request, response) => {
      const review = JSON.parse(Buffer.concat(await request.toArray()).toString());
      answer(response, 200, { ...review, response: { uid: review.request.uid, allowed: true } });
    });
    const hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }];
    const webhook = {
      name: "slow.example.test",
      clientConfig: { url },
      rules,
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
    };
    await must(server, "POST", hooks, { metadata: { name: "slow" }, webhooks: [webhook] });
    onTestFinished(() => must(server, "DELETE", `${hooks}/slow`));
    await until(
      "the webhook",
      async () =>
        (await server.request("POST", `${mapPath(namespace)}?dryRun=All`, configMap(namespace, "probe"))).status ===
        500,
    );

    const { ended } = job([{ apply: configMap(namespace, "a", { a: "1" }) }]).begin();
    await until("a refusal", () =>
      writes().some(
        ({ objectRef, responseStatus }) => objectRef.namespace === namespace && responseStatus.code === 500,
      ),
    );
    const trusted = { ...webhook, clientConfig: { url, caBundle: readFileSync(server.caFile, "base64") } };
    await must(server, "PATCH", `${hooks}/slow`, { webhooks: [trusted] });
    expect(await ended).toMatchObject({ code: 0 });
    expect((await must(server, "GET", mapPath(namespace))).items).toHaveLength(1);
  });

  test("W6: a kind that is established but still 404 is tried again", async () => {
    const namespace = await newNamespace(server);
    let faults = 3;
    const front = await faultyFront(
      server,
      (url, response, { method }) =>
        method === "PATCH" && url.pathname.includes("/gizmos/") && faults-- > 0 && answer(response, 404, {}),
    );
    const gizmo = { apiVersion: "example.test/v1", kind: "Gizmo", metadata: { namespace, name: "g" } };
    await job([{ apply: [gizmo, definition("Gizmo")] }], {}, front.kubeconfig).succeed();
    expect(faults).toBeLessThan(0);
    expect((await must(server, "GET", `/apis/example.test/v1/namespaces/${namespace}/gizmos`)).items).toHaveLength(1);
  });

  test("an object that is being deleted is not right, and is made again once it has gone", async () => {
    const namespace = await newNamespace(server);
    const work = job([{ apply: configMap(namespace, "c", { a: "1" }) }]);
    await work.succeed();
    await must(server, "PATCH", mapPath(namespace, "c"), { metadata: { finalizers: ["example.test/hold"] } });
    await must(server, "DELETE", mapPath(namespace, "c"));
    expect(await work.states()).toEqual(["change"]);
    const { ended } = work.begin();
    await until("the wait", () =>
      server.auditEvents().some(({ verb, objectRef }) => verb === "watch" && objectRef.namespace === namespace),
    );
    await must(server, "PATCH", mapPath(namespace, "c"), { metadata: { finalizers: null } });
    expect(await ended).toMatchObject({ code: 0 });
    expect(await dataOf(namespace, "c")).toEqual({ a: "1" });
  });

  test("wait: true gates the objects, also when nothing changed", async () => {
    const namespace = await newNamespace(server);
    const pod = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "p" },
      spec: { containers: [{ name: "main", image: "app:1" }] },
    };
    const work = job([{ apply: { from: [pod, configMap(undefined, "c")], namespace, wait: true }, timeout: "2s" }]);
    for (const _ of ["created", "unchanged"]) {
      expect(await work.run()).toMatchObject({
        code: 1,
        output: expect.stringContaining(`Pod ${namespace}/p: not scheduled`),
      });
    }
    await must(server, "PATCH", `/api/v1/namespaces/${namespace}/pods/p/status`, {
      status: { conditions: [{ type: "Ready", status: "True" }] },
    });
    await work.succeed();
  });
});

test("a Secret's values reach no plan, output or journal", async () => {
  const namespace = await newNamespace(server);
  const [old, fresh, theirs] = ["old-password", "new-password", "their-password"];
  const secret = (password) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace, name: "s" },
    stringData: { password },
  });
  await server.kubectl("apply", "-f", "-", { input: stringify({ ...secret(""), stringData: { theirs } }) });
  const steps = [
    { apply: "secret.yaml" },
    { id: "read", get: { kind: "Secret", namespace, name: "s" } },
    { note: "${{ fromBase64(steps.read.objects[0].data.theirs) }}" },
    { wait: { kind: "Secret", namespace, name: "s", until: "has(object.data.password)" } },
  ];
  const work = job(steps, { "secret.yaml": documents(secret(old)) });
  const seen = [JSON.stringify(await work.plan()), (await work.run("-o", "json")).output];
  work.write("secret.yaml", documents(secret(fresh)));
  const plan = await work.plan();
  expect(plan.lines[0].diff.match(/^[+-] .*/gm)).toEqual(["-  password: (hidden, old)", "+  password: (hidden, new)"]);
  await work.succeed();

  const state = readdirSync(work.path(".keelhaul"), { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const all = [
    ...seen,
    JSON.stringify(plan),
    ...state.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8")),
  ].join();
  for (const value of [old, fresh, theirs]) for (const form of [value, btoa(value)]) expect(all).not.toContain(form);
});

test("get gives objects, and none for what is not there", async () => {
  const checks = [
    "steps.one.objects[0].metadata.name == 'default'",
    "size(steps.two.objects) == 2",
    "size(steps.none.objects) == 0",
  ];
  await job([
    { id: "one", get: { kind: "ns", name: "default" } },
    { id: "two", get: { kind: "Namespace", names: ["default", "kube-system", "nowhere"] } },
    { id: "none", get: { kind: "ClusterVersion" } },
    { assert: checks.join(" && ") },
  ]).succeed();
});

describe("patch", () => {
  test("each type and a subresource; a patch that changes nothing is right", async () => {
    await must(server, "POST", "/api/v1/nodes", { metadata: { name: "patched" } });
    const node = { kind: "Node", name: "patched" };
    const work = job([
      { patch: { ...node, merge: { metadata: { labels: { a: "1" } } } } },
      { patch: { ...node, json: [{ op: "add", path: "/metadata/labels/b", value: "2" }] } },
      {
        patch: {
          ...node,
          subresource: "status",
          strategic: { status: { conditions: [{ type: "Fine", status: "True" }] } },
        },
      },
    ]);
    await work.succeed();
    expect(await must(server, "GET", "/api/v1/nodes/patched")).toMatchObject({
      metadata: { labels: { a: "1", b: "2" } },
      status: { conditions: [{ type: "Fine" }] },
    });
    expect(await work.states()).toEqual(["right", "right", "right"]);
  });

  test("revert puts back the patched fields, and keeps what others changed meanwhile", async () => {
    const taint = (key) => ({ key, effect: "NoSchedule" });
    const { spec } = await must(server, "POST", "/api/v1/nodes", {
      metadata: { name: "reverted", labels: { a: "old", gone: "1" } },
    });
    const node = { kind: "Node", name: "reverted" };
    const ours = {
      metadata: { labels: { a: "new", gone: null }, annotations: { ours: "1" } },
      spec: { taints: [...spec.taints, taint("ours")] },
    };
    const { code } = await job([
      { patch: { ...node, merge: ours, revert: "failure" } },
      {
        patch: {
          ...node,
          json: [
            { op: "add", path: "/spec/taints/-", value: taint("theirs") },
            { op: "add", path: "/metadata/annotations/theirs", value: "1" },
          ],
        },
      },
      { assert: "1 == 2" },
    ]).run();
    expect(code).toBe(1);
    const after = await must(server, "GET", "/api/v1/nodes/reverted");
    expect([after.metadata.labels, after.metadata.annotations, after.spec.taints]).toEqual([
      { a: "old", gone: "1" },
      { theirs: "1" },
      [...spec.taints, taint("theirs")],
    ]);
  });

  test("a JSON patch that was made just before a kill is not made again on resume", async () => {
    const namespace = await newNamespace(server);
    await must(server, "POST", mapPath(namespace), { metadata: { name: "c", finalizers: ["example.test/a"] } });
    const json = [{ op: "add", path: "/metadata/finalizers/-", value: "example.test/b" }];
    let run;
    const front = await faultyFront(server, (url, _, { method }) => {
      if (method !== "PATCH" || url.searchParams.has("dryRun") || !url.pathname.endsWith("/c") || run.child.killed)
        return false;
      void must(server, "PATCH", url.pathname, json, "application/json-patch+json").then(() =>
        run.child.kill("SIGKILL"),
      );
      return true;
    });
    const work = job([{ patch: { kind: "cm", namespace, name: "c", json } }], {}, front.kubeconfig);
    run = work.begin();
    expect(await run.ended).toMatchObject({ signal: "SIGKILL" });
    const { code, output } = await work.keelhaul(["resume"]);
    expect(code, output).toBe(0);
    const { metadata } = await must(server, "GET", mapPath(namespace, "c"));
    expect(metadata.finalizers).toEqual(["example.test/a", "example.test/b"]);
  });

  test("a missing object is an error", async () => {
    const { code, output } = await job([{ patch: { kind: "Node", name: "nobody", merge: {} } }]).run();
    expect([code, output]).toEqual([1, expect.stringContaining("Node nobody: not found")]);
  });
});

describe("delete", () => {
  test("is irreversible, waits until the object is gone, and is then right", async () => {
    const namespace = await newNamespace(server);
    await must(server, "POST", mapPath(namespace), { metadata: { name: "held", finalizers: ["example.test/hold"] } });
    const work = job([{ delete: { kind: "cm", namespace, name: "held" } }]);
    expect((await work.plan()).disruptions).toMatchObject([{ kind: "irreversible" }]);
    const { seen, ended } = work.begin();
    await until("the finalizer to be named", () => (seen.stdout + seen.stderr).includes("example.test/hold"));
    await must(server, "PATCH", mapPath(namespace, "held"), { metadata: { finalizers: null } });
    expect(await ended).toMatchObject({ code: 0 });
    expect(await work.states()).toEqual(["right"]);
  });

  test("an empty selector, none at all, or one with no namespace deletes nothing", async () => {
    const namespace = await newNamespace(server);
    await must(server, "POST", mapPath(namespace), {
      metadata: { name: "kept", labels: { a: "b" } },
      data: { a: "1" },
    });
    const mistakes = [
      [{ namespace, selector: "" }, /empty selector/],
      [{ namespace, selector: "${{ '' }}" }, /empty selector/],
      [{ namespace, name: "${{ '' }}" }, /empty name/],
      [{ namespace }, /say which objects/],
      [{ selector: "a=b" }, /needs a `namespace`/],
    ] as const;
    for (const [selection, message] of mistakes) {
      expect((await job([{ delete: { kind: "cm", ...selection } }]).run()).output).toMatch(message);
    }
    expect(await dataOf(namespace, "kept")).toEqual({ a: "1" });
  });
});

// Last: these bring webhooks and an aggregated API that have no backend here.
test.skipIf(!hasOutside)("real manifests apply with no field lost, and are then right", async () => {
  const work = job([{ apply: outside("manifests") }]);
  await work.succeed();
  const files = readdirSync(outside("manifests"), { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(".yaml"),
  );
  const wanted = files
    .flatMap((name) =>
      parseAllDocuments(readFileSync(outside("manifests", name), "utf8"), { version: "1.1" }).map((document) =>
        document.toJS(),
      ),
    )
    .filter(Boolean);
  const { items } = JSON.parse(await server.kubectl("get", "-R", "-f", outside("manifests"), "-o", "json"));
  expect(items).toHaveLength(wanted.length);
  // The server drops what is empty.
  const filled = (object) =>
    JSON.parse(
      JSON.stringify(object, (key, value) =>
        [null, false, 0].includes(value) || (key === "namespace" && value === "") ? undefined : value,
      ),
    );
  for (const object of wanted) {
    const live = items.find(({ kind, metadata }) => kind === object.kind && metadata.name === object.metadata.name);
    expect(live).toMatchObject(filled(object));
  }
  expect(await work.states()).toEqual(["right"]);
});
