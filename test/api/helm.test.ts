import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { until } from "../support/processes.ts";
import { hasHelm, pathWithHelm } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

if (!hasHelm) console.warn("Skipping the helm tests: neither helm nor micromamba is on PATH.");

let api;
beforeAll(async () => void (api = await startApiServer({ auditLog: true })));
afterAll(() => api?.stop());

const FILES = {
  "chart/Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0\n",
  "chart/values.yaml": "level: 1\npassword: none\nserver: false\n",
  "chart/templates/NOTES.txt": "Your password is {{ .Values.password }}\n",
  "chart/templates/all.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {level: "{{ .Values.level }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: "{{ .Values.password }}", salt: "salt-{{ randAlphaNum 12 }}"}
{{ if .Values.server }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server}
spec:
  selector: {matchLabels: {app: server}}
  template: {metadata: {labels: {app: server}}, spec: {containers: [{name: server, image: example.test/server}]}}
{{ end }}`,
  "flow.yaml": `
params:
  namespace: {type: string}
  values: {type: map, default: {password: hunter2-hunter2}}
steps:
  - helm: {release: demo, chart: chart, namespace: "\${{ params.namespace }}", values: "\${{ params.values }}"}`,
};

describe.skipIf(!hasHelm).each([3, 4])("helm %i", (major) => {
  test("a release is planned harmlessly, installed, left alone, upgraded with a diff, mended and gated", async () => {
    const space = workspace(FILES);
    const namespace = `helm-${major}`;
    // What the shell tells helm must not lead it away from the cluster of the run.
    const env = {
      PATH: await pathWithHelm(major),
      KUBECONFIG: api.kubeconfig,
      HOME: space.folder,
      HELM_KUBECONTEXT: "another",
    };
    const keelhaul = (verb, ...more) =>
      space.keelhaul(
        [
          verb,
          "flow.yaml",
          "--set",
          `namespace=${namespace}`,
          ...(verb === "run" ? ["--yes"] : ["--exit-code"]),
          ...more,
        ],
        env,
      );
    const writes = async () =>
      (await api.auditEvents()).filter(
        ({ verb, requestURI, user }) =>
          !["get", "list", "watch"].includes(verb) &&
          !requestURI.includes("dryRun") &&
          !user.username.startsWith("system:"),
      ).length;
    const level = () => api.kubectl("-n", namespace, "get", "configmap", "settings", "-o", "jsonpath={.data.level}");

    async function harmlessPlan(...more) {
      const before = await writes();
      const plan = await keelhaul("plan", ...more);
      expect(await writes()).toBe(before);
      expect(plan.output).not.toMatch(/hunter2|salt-/);
      return plan;
    }

    expect(await harmlessPlan("-v")).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/install the release[^]*\+ +level: "1"/),
    });
    const installed = await keelhaul("run", "-o", "json");
    expect({ code: installed.code, level: await level() }, installed.output).toEqual({ code: 0, level: "1" });
    expect(await harmlessPlan()).toMatchObject({ code: 0 });

    const two = ["--set", "values={level: 2}"];
    expect((await harmlessPlan(...two)).stdout).toMatch(/- +level: "1"[^]*\+ +level: "2"/);
    await keelhaul("run", ...two);
    await api.kubectl("-n", namespace, "delete", "configmap", "settings");
    expect((await keelhaul("run", ...two, "-o", "json")).stdout).toContain("settings is gone");
    expect(await level()).toBe("2");

    // No controller runs here, so the Deployment never comes up.
    const stuck = space.start(
      ["run", "flow.yaml", "-y", "-o", "json", "--set", `namespace=${namespace}`, "--set", "values={server: true}"],
      env,
    );
    await until("the gate", () => /"progress".*Deployment helm-\d\/server/.test(stuck.seen.stdout));
    stuck.child.kill("SIGINT");
    expect((await stuck.ended).code).toBe(130);
    expect(installed.output).not.toMatch(/hunter2|salt-/);
  });
});
