import { hash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { builtInFolder, builtInNames } from "../../src/workflow/sources.ts";
import { hasOutside, outside } from "../support/outside.ts";
import { run } from "../support/processes.ts";
import { workspace } from "../support/workspace.ts";

test("init writes files that validate and plan offline, and never overwrites", async () => {
  const space = workspace();
  expect((await space.keelhaul(["init"])).code).toBe(0);
  for (const workflow of ["hello.yaml", "install"]) {
    const plan = await space.keelhaul(["plan", workflow, "--offline"]);
    expect(plan.code, plan.output).toBe(0);
  }
  space.write("inventory.yaml", "mine");
  expect((await space.keelhaul(["init"])).code).toBe(4);
  expect(space.read("inventory.yaml")).toBe("mine");
});

test("--out replaces an earlier plan or page, and no other file", async () => {
  const flow = "steps: [{note: hello}]\n";
  const space = workspace({ "flow.yaml": flow, "empty.json": "" });
  const codeOf = async (...args) => (await space.keelhaul(args)).code;
  expect(await codeOf("plan", "flow.yaml", "--out", "flow.yaml")).toBe(4);
  expect(await codeOf("plan", "flow.yaml", "--out", ".")).toBe(2);
  expect(await codeOf("plan", "flow.yaml", "--out", "missing/plan.json")).toBe(2);
  for (const file of ["empty.json", "plan.json", "plan.json"])
    expect(await codeOf("plan", "flow.yaml", "--out", file)).toBe(0);
  expect(await codeOf("report", "plan.json", "--out", "plan.json")).toBe(4);
  for (const _ of [1, 2]) expect(await codeOf("report", "plan.json", "--out", "page.html")).toBe(0);
  expect(space.read("flow.yaml")).toBe(flow);
  expect(JSON.parse(space.read("plan.json")).keelhaul).toBe("plan");
});

test("resume says when it passes over an edit to the workflow", async () => {
  const space = workspace({ "flow.yaml": "steps:\r\n  - assert: 1 > 2\r\n" });
  await space.keelhaul(["run", "flow.yaml", "--yes"]);
  expect(await space.keelhaul(["resume"])).toMatchObject({ code: 1, stderr: "" });
  space.write("flow.yaml", "steps:\n  - assert: 1 < 2\n");
  const { code, stderr } = await space.keelhaul(["resume"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^Edited .*flow\.yaml\n.*--workflow/)]);
  expect(await space.keelhaul(["resume", "--workflow", "flow.yaml"])).toMatchObject({ code: 0, stderr: "" });
});

test("--limit narrows the inventory as JSON too", async () => {
  const space = workspace({ "inventory.ini": "[workers]\nw[1:3] rack=a\n" });
  const { _meta, workers } = JSON.parse((await space.keelhaul(["inventory", "--limit", "w2", "-o", "json"])).stdout);
  expect([_meta.hostvars, workers]).toEqual([{ w2: { rack: "a" } }, { hosts: ["w2"] }]);
});

test("cache keeps every file and lists the images, also where kubeadm cannot run", async () => {
  const contentOf = (path) => `#!/bin/sh\necho cannot run ${path} >&2; exit 1\n`;
  const mirror = createServer(({ url }, response) => {
    const file = url.replace(/\.sha256(sum)?$/, "").replace(/runc$/, "runc.amd64");
    response.end(file === url ? contentOf(file) : hash("sha256", contentOf(file)));
  });
  await once(mirror.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void mirror.close());
  const mirrors = ["kubernetes", "containerd", "runc", "cni_plugins"].map(
    (name) => `${name}_mirror=http://127.0.0.1:${mirror.address().port}\n`,
  );
  const space = workspace({ "inventory.ini": `[control_plane]\ncp.invalid\n[all:vars]\n${mirrors.join("")}` });
  const { code, stdout, stderr } = await space.keelhaul(["cache", "--set", "kubernetes_version=1.34.3", "-o", "json"], {
    KEELHAUL_CACHE_DIR: space.path("cache"),
  });
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^kubeadm could not be asked.*cannot run \S+kubeadm\n$/)]);
  const { files, images } = JSON.parse(stdout);
  expect(files).toHaveLength(6);
  for (const { url, path } of files) expect(readFileSync(path, "utf8")).toBe(contentOf(new URL(url).pathname));
  expect(images).toContain("registry.k8s.io/kube-apiserver:v1.34.3");
});

test.each(builtInNames())("%s is listed, and a copy of it is whole", async (name) => {
  const space = workspace();
  expect((await space.keelhaul(["list"])).stdout).toMatch(new RegExp(`^${name} +[A-Z]`, "m"));
  await space.keelhaul(["copy", name]);
  expect(await space.keelhaul(["validate", `workflows/${name}.yaml`])).toMatchObject({ code: 0, stderr: "" });
});

test("the JSON Schema takes every built-in, and not a misspelt key", async () => {
  const isValid = new Ajv2020({ strict: false, logger: false }).compile(
    JSON.parse((await workspace().keelhaul(["schema"])).stdout),
  );
  for (const name of builtInNames()) {
    isValid(parse(readFileSync(join(builtInFolder, `${name}.yaml`), "utf8"), { merge: true }));
    expect(isValid.errors?.slice(0, 3), name).toBeUndefined();
  }
  expect(isValid({ steps: [{ run: "true", hosts: "all" }] })).toBe(true);
  expect(isValid({ steps: [{ run: "true", hsots: "all" }] })).toBe(false);
  expect(isValid({ steps: [{ wait: { kind: "Pod", cuont: 1 } }] })).toBe(false);
});

test("bash completes commands, built-ins and flags", async () => {
  const { stdout: script } = await workspace().keelhaul(["completion", "bash"]);
  const complete = (...words) =>
    run("bash", [
      "-c",
      `${script}\nCOMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _keelhaul; echo "\${COMPREPLY[*]}"`,
      "-",
      "keelhaul",
      ...words,
    ]);
  expect(await complete("dia")).toBe("diagnose\n");
  expect(await complete("run", "reco")).toBe("recover\n");
  expect(await complete("plan", "x", "--off")).toBe("--offline\n");
});

test.each([
  [["run", "instal", "--yes"], 'did you mean "install"'],
  [["run", "flow.yaml", "--set", "oops"], "key=value"],
  [["run", "flow.yaml", "--limit", "nobody*"], "matches no host"],
  [["plan", "flow.yaml", "-o", "xml"], "xml"],
  [["plan", "flow.yaml", "-i", "gone.yaml"], "no such file"],
  [["resume"], "no runs are recorded"],
  [["frobnicate"], "unknown command"],
  [["install"], "try `keelhaul run install`"],
  [["plan", "flow"], 'did you mean "flow.yaml"'],
])("%j is invalid input", async (args, message) => {
  const space = workspace({ "flow.yaml": "steps: [{note: hi}]" });
  expect(await space.keelhaul(args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test.skipIf(!hasOutside)("inventory -o json prints what ansible-inventory does", async () => {
  const file = outside("inventories/real/kubespray-2.18-local");
  const { stdout } = await workspace().keelhaul(["inventory", "-i", `${file}.ini`, "-o", "json", "--show-secrets"]);
  expect(JSON.parse(stdout)).toEqual(JSON.parse(readFileSync(`${file}.expected.json`, "utf8")));
});
