import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { startApiServer } from "../support/api-server.ts";
import { addPod, kubeconfigFile, must, newNamespace, setPodReady } from "../support/kube.ts";
import { crashing, pod } from "../support/objects.ts";
import { freePort, until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { workspace } from "../support/workspace.ts";

let server;
let sshd;
beforeAll(async () => {
  [server, sshd] = await Promise.all([startApiServer(), startSshd()]);
});
afterAll(() => Promise.all([server.stop(), sshd.stop()]));

const start = (...args) => workspace().start([...args, "--kubeconfig", server.kubeconfig]);
const keelhaul = (...args) => start(...args).ended;
const shows = ({ seen }, text) => until(text, () => (seen.stdout + seen.stderr).includes(text));

describe("keelhaul diagnose", () => {
  test("finds nothing in a healthy cluster, and then the cause of a fault", async () => {
    expect(await keelhaul("diagnose")).toMatchObject({ code: 0, stdout: "No fault found.\n" });
    const namespace = await newNamespace(server);
    await addPod(server, namespace, "a", { ready: false });
    const containerStatuses = crashing({ exitCode: 137, reason: "OOMKilled" }).status.containerStatuses;
    await must(server, "PATCH", `/api/v1/namespaces/${namespace}/pods/a/status`, { status: { containerStatuses } });
    const { code, stdout } = await keelhaul("diagnose", "-o", "json");
    expect([code, JSON.parse(stdout)[0].summary]).toEqual([1, expect.stringContaining("memory")]);
  });

  test("says what it may not read", async () => {
    const { code, stdout } = await workspace().keelhaul(["diagnose", "--kubeconfig", server.limitedKubeconfig]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("forbidden")]);
  });

  test("an API that is down is a finding", async () => {
    const kubeconfig = kubeconfigFile(server, { cluster: { server: `https://127.0.0.1:${await freePort()}` } });
    const { code, stdout } = await workspace().keelhaul(["diagnose", "--kubeconfig", kubeconfig]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("ECONNREFUSED")]);
  });
});

describe("keelhaul wait", () => {
  test("shows what it waits for, and exits 0 when that comes", async () => {
    const namespace = await newNamespace(server);
    await addPod(server, namespace, "a", { ready: false });
    const waiting = start("wait", "pod", "-n", namespace, "-l", "app=web", "--count", "1", "-o", "json");
    await shows(waiting, `Pod ${namespace}/a`);
    await setPodReady(server, namespace, "a");
    const { code, stdout } = await waiting.ended;
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { verdict: "ready", objects: [{ kind: "Pod", name: "a" }] }]);
  });

  test("-A looks for a name in every namespace", async () => {
    await addPod(server, await newNamespace(server), "stray");
    const codeOf = async (...flags) => (await keelhaul("wait", "pod/stray", "--timeout", "0s", ...flags)).code;
    expect(await Promise.all([codeOf(), codeOf("-A"), codeOf("-A", "--absent")])).toEqual([1, 0, 1]);
  });

  test("--until names a missing key; no match times out", async () => {
    const condition = ["--until", 'object.metadata.labels["colour"] == "red"', "--timeout", "0s"];
    expect(await keelhaul("wait", "ns/default", ...condition)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('the key "colour"'),
    });
    await must(server, "PATCH", "/api/v1/namespaces/default", { metadata: { labels: { colour: "red" } } });
    expect(await keelhaul("wait", "ns", "default", ...condition)).toMatchObject({ code: 0 });
    expect(await keelhaul("wait", "pod", "-l", "a=b", "--timeout", "2s")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("0 matched"),
    });
  });

  test.each([
    [[]],
    [["pod", "-l", ""]],
    [["pod", "--count", "0"]],
    [["pod", "--timeout", "5"]],
    [["pod", "--until", "status.x"]],
    [["pod/"]],
    [["pod", "--on-nodes", ","]],
    [["ns/default", "--stable-for", "10s", "--timeout", "0s"]],
  ])("%j is invalid input", async (args) => expect(await keelhaul("wait", ...args)).toMatchObject({ code: 2 }));

  test("--from judges saved objects, and exits 0 only if all are ready", async () => {
    const space = workspace({ "saved.yaml": stringify([pod("a/good"), pod("a/bad", crashing())]) });
    const { code, stdout } = await space.keelhaul(["wait", "--from", "saved.yaml", "-o", "json"]);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toEqual([
      { kind: "Pod", namespace: "a", name: "good", verdict: "ready", reason: "Ready" },
      {
        kind: "Pod",
        namespace: "a",
        name: "bad",
        verdict: "pending",
        reason: expect.stringContaining("CrashLoopBackOff"),
      },
    ]);
    expect(await space.keelhaul(["wait", "po/good", "--from", "saved.yaml"])).toMatchObject({ code: 0 });
    expect(await space.keelhaul(["wait", "deploy", "--from", "saved.yaml"])).toMatchObject({ code: 1 });
    expect(await space.keelhaul(["diagnose", "--from", "saved.yaml"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("bad"),
    });
  });
});

describe("the wait action", () => {
  function begin(steps) {
    const inventory = stringify({ workers: { hosts: { "w-1": sshd.hostVars } } });
    const space = workspace({ "job.yaml": stringify({ steps }), "inventory.yaml": inventory });
    return space.start(["run", "job.yaml", "--yes", "--kubeconfig", server.kubeconfig]);
  }

  test("http and tcp, from here and from a host, and the API's own paths", async () => {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}/`;
    const checks = [{ tcp: `127.0.0.1:${port}` }, { http: { url, contains: "fine" } }];
    const waiting = begin([
      ...checks.map((wait) => ({ wait })),
      ...checks.map((wait) => ({ hosts: "workers", wait: { ...wait, from_host: true } })),
      { wait: { http: { url: `${server.url}/version`, ca: server.caFile, status: [200, 401] } } },
      { wait: { api: "/readyz", stable_for: "200ms" } },
    ]);
    await shows(waiting, "ECONNREFUSED");
    const answers = [
      [503, "fine"],
      [200, "starting"],
    ];
    const web = createServer((_, response) => {
      const [status, body] = answers.shift() ?? [200, "fine"];
      response.writeHead(Number(status)).end(body);
    });
    await once(web.listen(port, "127.0.0.1"), "listening");
    onTestFinished(() => web.close().closeAllConnections());
    const { code, output } = await waiting.ended;
    expect(code, output).toBe(0);
    expect(answers).toEqual([]);
  });

  test("a closed port, seen from a host, times out", async () => {
    const wait = { tcp: `127.0.0.1:${await freePort()}`, from_host: true };
    expect(await begin([{ hosts: "workers", wait, timeout: "2s" }]).ended).toMatchObject({
      code: 1,
      output: expect.stringContaining("timed out"),
    });
  });

  test("a command waits for a host that is down, and then for its exit status", async () => {
    await sshd.kill();
    const waiting = begin([{ hosts: "workers", wait: { command: 'cat "$FLAG"', env: { FLAG: "/etc/flag" } } }]);
    await shows(waiting, "cannot reach w-1");
    await sshd.start();
    await sshd.exec("touch /etc/flag");
    expect(await waiting.ended).toMatchObject({ code: 0 });
  });

  test.each([
    [{ kind: "Pod", tcp: "a:1" }, /exactly one of/],
    [{ kind: "Pod", selector: "" }, /empty selector/],
    [{ kind: "Pod", absent: true, count: 1 }, /does not go with `absent`/],
    [{ api: "/readyz", until: "true" }, /does not go with `api`/],
  ])("%j is refused before anything runs", async (wait, message) => {
    expect(await begin([{ wait }]).ended).toMatchObject({ code: 2, output: expect.stringMatching(message) });
  });
});
