import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { diagnose } from "../../src/diagnosis/index.ts";
import { judge } from "../../src/readiness/index.ts";
import { loadSaved } from "../../src/saved/index.ts";
import { apiService, condition, crashing, lease, node, pod, service, workload } from "../support/objects.ts";

const root = mkdtempSync(join(tmpdir(), "keelhaul-saved-"));
afterAll(() => rmSync(root, { recursive: true }));

function folder(files) {
  const dir = mkdtempSync(join(root, "sauvé "));
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), content as string);
  }
  return dir;
}

const list = (kind, ...items) => ({ apiVersion: "v1", kind, items: items.flat() });
const json = (value) => `${JSON.stringify(value, null, 4)}\n`;
const pods = list("PodList", pod("shop/web", crashing()));
const marked = (log) =>
  `==== START logs for container main of pod shop/web ====\n${log}==== END logs for container main of pod shop/web ====\n`;
const gather = "must-gather.local.1/image-sha256-1";
const stream =
  json(list("NodeList", node("w-1")[0])) +
  json(pods) +
  marked('{"kind": "noise"}\npanic: no database') +
  json(list("EventList"));

test.each([
  ["a dump's folder", { "shop/pods.json": json(pods), "shop/web/logs.txt": marked("panic: no database\n") }, ""],
  ["a dump's stream", { dump: stream }, "dump"],
  ["a stream with a byte order mark and CRLF", { dump: `\uFEFF${stream.replaceAll("\n", "\r\n")}` }, "dump"],
  [
    "a YAML stream with bytes that are not text in a log",
    {
      dump: Buffer.from(
        `${stringify(pods)}${marked("\xff\xfe\npanic: no database\n")}---\n${stringify(list("EventList"))}`,
        "latin1",
      ),
    },
    "dump",
  ],
  [
    "a must-gather",
    {
      [`${gather}/cluster-scoped-resources/core/nodes/w-1.yaml`]: stringify(node("w-1")[0]),
      [`${gather}/etcd_info/odd.json`]: '{"apiVersion": 1, "metadata": ',
      [`${gather}/namespaces/shop/core/pods.yaml`]: stringify(pods),
      [`${gather}/namespaces/shop/pods/web/web.yaml`]: stringify(pods.items[0]),
      [`${gather}/namespaces/shop/pods/web/main/main/logs/current.log`]: "starting\n",
      [`${gather}/namespaces/shop/pods/web/main/main/logs/previous.log`]: `${"noise\n".repeat(20_000)}panic: no database\n`,
    },
    "",
  ],
])("%s gives its objects and logs", (_, files, inside) => {
  const findings = diagnose(loadSaved(join(folder(files), inside)));
  expect(findings).toMatchObject([
    { cause: "crash-loop", evidence: expect.arrayContaining(["log: panic: no database"]) },
  ]);
});

test("other files in a folder are passed over; a broken one and an empty folder are errors", () => {
  const others = {
    "values.yaml": "replicas: 2\n",
    "kustomization.yaml": "apiVersion: v1\nkind: Kustomization\n",
    "notes.txt": "x",
  };
  expect(loadSaved(folder({ ...others, "pods.yml": stringify(pods) })).objects.all()).toHaveLength(1);
  expect(() => loadSaved(folder({ "pods.json": json(pods).slice(0, -40) }))).toThrow(/pods\.json/);
  expect(() => loadSaved(folder(others))).toThrow(/no Kubernetes object/);
  expect(() => loadSaved(join(root, "absent"))).toThrow(/absent: no such file/);
});

function verdictAmong(subject, files) {
  const { objects } = loadSaved(folder({ "subject.json": json(subject), ...files }));
  return judge(subject, objects).verdict;
}

test("none is concluded only where the files cover the kind", () => {
  const web = workload("Deployment", "shop/web");
  expect(verdictAmong(web, {})).toBe("ready");
  expect(verdictAmong(web, { "p.json": json(pod("a/p")) })).toBe("ready");
  expect(verdictAmong(web, { "p.json": json(list("List", pod("a/p"), pod("b/p"))) })).toBe("pending");
  expect(verdictAmong(web, { "shop/pods.json": json(list("PodList")) })).toBe("pending");
  const api = apiService("v1.example.test", "ungathered/api", condition("Available", "True"));
  expect(verdictAmong(api, { "s.json": json(list("List", service("a/s"), service("b/s"))) })).toBe("ready");
});

test("leases saved together are each other's clock; those saved at different times are not", () => {
  const [silent, old] = node("w-1", { silentFor: 600 });
  const fresh = lease("kube-node-lease/w-2", 1);
  expect(verdictAmong(silent, { "leases.json": json(list("List", old, fresh)) })).toBe("pending");
  expect(verdictAmong(silent, { "a.json": json(old), "b.json": json(fresh) })).toBe("ready");
});
