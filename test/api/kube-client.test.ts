import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { InvalidInput, Refused } from "../../src/errors.ts";
import { Api } from "../../src/kube/api.ts";
import { NotServed } from "../../src/kube/errors.ts";
import { makeCertificate } from "../support/certificates.ts";
import { hostOn, never, testPool } from "../support/hosts.ts";
import {
  answer,
  faultyFront,
  kubeconfigFile,
  kubeconfigText,
  must,
  newNamespace,
  sharedApiServer,
  testCluster,
} from "../support/kube.ts";
import { freePort, run, until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { kubernetesDir } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

const server = sharedApiServer();
afterEach(() => vi.unstubAllEnvs());

const configMap = (namespace, name, data = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { namespace, name },
  data,
});
const reach = async ({ reader }) => (await reader.list({ kind: "ns", name: "default" }, never))[0].kind;
const otherAuthority = async () => readFileSync((await makeCertificate(server.dir, "other-ca")).cert, "base64");

describe("requests", () => {
  test("kinds are taken as kubectl takes them", async () => {
    const { reader } = testCluster({ kubeconfig: server.kubeconfig });
    for (const kind of ["Deployment", "deploy", "deployments", "deployments.apps", "deployments.v1.apps"]) {
      expect(await reader.resource({ kind }, never)).toMatchObject({ kind: "Deployment", apiVersion: "apps/v1" });
    }
    expect(await reader.resource({ kind: "events" }, never)).toMatchObject({ apiVersion: "v1" });
    await expect(reader.resource({ kind: "Deploymnt" }, never)).rejects.toThrow('did you mean "Deployment"');
  });

  test("the reader sends only reads and dry runs", async () => {
    const { reader, writer } = testCluster({ kubeconfig: server.kubeconfig });
    const namespace = await newNamespace(server);
    const [reading, writing] = [reader, writer].map((kube) => new Api({ kube, signal: never }));
    const kept = { kind: "cm", namespace, name: "kept" };
    await writing.create(configMap(namespace, "kept"));

    await expect(reading.apply(configMap(namespace, "new"))).rejects.toThrow(Refused);
    await expect(reading.patch(kept, { data: { a: "b" } })).rejects.toThrow(Refused);
    await expect(reading.delete(kept)).rejects.toThrow(Refused);
    const path = `/api/v1/namespaces/${namespace}/configmaps/kept`;
    const ignoredDryRun = { method: "DELETE", path, query: { dryRun: "All" }, body: {}, signal: never };
    await expect(reader.request(ignoredDryRun)).rejects.toThrow(Refused);
    await reading.apply(configMap(namespace, "new"), { dryRun: true });
    await reading.delete(kept, { dryRun: true });

    expect((await reading.list({ kind: "cm", namespace })).map(({ metadata }) => metadata.name)).toEqual(["kept"]);
  });

  test("a long list comes whole, and with the kind on each item", async () => {
    const front = await faultyFront(
      server,
      (url) => url.searchParams.has("limit") && url.searchParams.set("limit", "7"),
    );
    const roles = await testCluster(front).reader.list({ kind: "clusterroles" }, never);
    const { items } = await must(server, "GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles");
    expect(roles.map(({ kind, metadata }) => [kind, metadata.name])).toEqual(
      items.map(({ metadata }) => ["ClusterRole", metadata.name]),
    );
    expect(front.urls.filter((url) => url.searchParams.has("continue")).length).toBeGreaterThan(3);
  });

  test("the clock is the cluster's", async () => {
    const date = "Tue, 01 Jan 2019 00:00:00 GMT";
    const front = await faultyFront(server, (_, response) => answer(response.setHeader("date", date), 200, {}));
    const { reader } = testCluster(front);
    await reader.request({ path: "/version", signal: never });
    expect(new Date(reader.now()).getUTCFullYear()).toBe(2019);
  });

  test("A1: a dead aggregated API is unknown, not absent, and breaks no other", async () => {
    const services = "/apis/apiregistration.k8s.io/v1/apiservices";
    const spec = { group: "dead.example.test", version: "v1", groupPriorityMinimum: 100, versionPriority: 1 };
    const service = { namespace: "default", name: "nobody" };
    await must(server, "POST", services, { metadata: { name: "v1.dead.example.test" }, spec: { ...spec, service } });
    onTestFinished(() => must(server, "DELETE", `${services}/v1.dead.example.test`));
    await until("503", async () => (await server.request("GET", "/apis/dead.example.test/v1")).status === 503);

    const { reader } = testCluster({ kubeconfig: server.kubeconfig });
    expect(await reader.list({ kind: "deploy" }, never)).toEqual([]);
    for (const name of [{ kind: "Thing", apiVersion: "dead.example.test/v1" }, { kind: "things.dead.example.test" }]) {
      const error = await reader.list(name, never).catch((thrown) => thrown);
      expect(error).not.toBeInstanceOf(NotServed);
      expect(error.message).toContain("dead.example.test/v1");
    }
    await expect(reader.list({ kind: "things.other.example.test" }, never)).rejects.toThrow(NotServed);
  });

  test("A1: an empty 200 is unknown too, on a server without aggregated discovery", async () => {
    const front = await faultyFront(server, (url, response, request) => {
      request.headers.accept = "application/json";
      return url.pathname === "/apis/apps/v1" && answer(response, 200, { resources: [] });
    });
    const { reader } = testCluster(front);
    expect(await reader.list({ kind: "cronjobs" }, never)).toEqual([]);
    await expect(reader.list({ kind: "deploy" }, never)).rejects.toThrow(/cannot tell whether.*apps\/v1/);
  });

  test("a run's write outlasts a restart of the API server, and a plan's read does not wait", async () => {
    const { writer } = testCluster({ kubeconfig: server.kubeconfig });
    const namespace = await newNamespace(server);
    await reach({ reader: writer });
    await server.kill();
    const planning = new Api({ kube: writer, signal: never, planning: true });
    await expect(planning.list({ kind: "ns" })).rejects.toMatchObject({ detail: { reason: "unreachable" } });
    const [applied] = await Promise.all([
      new Api({ kube: writer, signal: never }).apply(configMap(namespace, "late")),
      server.start(),
    ]);
    expect(applied.metadata.uid).toBeDefined();
  });

  test("a JSON patch whose answer is lost is not sent again", async () => {
    const front = await faultyFront(server, (_, response, { method }) => method === "PATCH" && response.destroy());
    const api = new Api({ kube: testCluster(front).writer, signal: never });
    const patching = api.patch({ kind: "cm", name: "list" }, [], { type: "json" });
    await expect(patching).rejects.toMatchObject({ detail: { reason: "unknown-outcome" } });
    expect(front.urls.filter(({ pathname }) => pathname.endsWith("/list"))).toHaveLength(1);
  });
});

describe("kubeconfigs", () => {
  test("a token, which is registered as a secret", async () => {
    const cluster = testCluster({ kubeconfig: kubeconfigFile(server, { user: { token: server.tokens.admin } }) });
    expect(await reach(cluster)).toBe("Namespace");
    expect(cluster.secrets).toContain(server.tokens.admin);
  });

  test("paths are relative to the file, and a token file is read again after a 401", async () => {
    const cluster = { "certificate-authority-data": undefined, "certificate-authority": "ca.crt" };
    const client = testCluster({ kubeconfig: kubeconfigFile(server, { cluster, user: { tokenFile: "token" } }) });
    writeFileSync(join(server.dir, "token"), "expired\n");
    await expect(reach(client)).rejects.toThrow("Unauthorized");
    writeFileSync(join(server.dir, "token"), `${server.tokens.admin}\n`);
    expect(await reach(client)).toBe("Namespace");
  });

  test("an exec plugin runs once for many requests", async () => {
    const calls = join(server.dir, "calls");
    const script = `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> ${calls}\necho '{"status": {"token": "'$TOKEN'"}}'\n`;
    writeFileSync(join(server.dir, "plugin"), script, { mode: 0o755 });
    const env = [{ name: "TOKEN", value: server.tokens.admin }];
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "./plugin", env };
    const cluster = testCluster({ kubeconfig: kubeconfigFile(server, { user: { exec } }) });
    await Promise.all([reach(cluster), reach(cluster)]);
    await reach(cluster);
    expect(JSON.parse(readFileSync(calls, "utf8"))).toMatchObject({ kind: "ExecCredential" });
    expect(cluster.secrets).toContain(server.tokens.admin);
  });

  test("of several files the first wins, and a missing one is passed over", async () => {
    const [first, second] = ["first", "second"].map((name) => join(server.dir, name));
    const contexts = [{ name: "test", context: { cluster: "test", user: "test", namespace: "mine" } }];
    writeFileSync(first, `\uFEFF${stringify({ "current-context": "test", contexts }).replaceAll("\n", "\r\n")}`);
    writeFileSync(second, kubeconfigText(server).replace("current-context: test", "current-context: other"));
    const wrong = kubeconfigFile(server, { user: { token: "wrong" } });
    vi.stubEnv("KUBECONFIG", [join(server.dir, "missing"), first, second, wrong].join(delimiter));
    const cluster = testCluster({});
    expect(await reach(cluster)).toBe("Namespace");
    expect(await cluster.reader.namespace(never)).toBe("mine");
  });

  test("a wrong CA, context or path fails at once, with its cause", async () => {
    const kubeconfig = kubeconfigFile(server, { cluster: { "certificate-authority-data": await otherAuthority() } });
    const api = new Api({ kube: testCluster({ kubeconfig }).reader, signal: never });
    await expect(api.list({ kind: "ns" })).rejects.toThrow("certificate");
    await expect(reach(testCluster({ kubeconfig, context: "tset" }))).rejects.toThrow('did you mean "test"');
    await expect(reach(testCluster({ kubeconfig: join(server.dir, "none") }))).rejects.toThrow(InvalidInput);
  });
});

describe("through a proxy", () => {
  /** It leads to the test's server alone, and asks for the password "p@ss". */
  async function startProxy(listener) {
    const asked = [];
    listener.on("connect", ({ url, headers }, client) => {
      asked.push(url);
      client.on("error", () => {});
      if (headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss")}`) return client.end("HTTP/1.1 407 No\r\n\r\n");
      const onward = connect(server.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      client.pipe(onward.on("error", () => {})).pipe(client);
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void listener.close());
    return { asked, address: `127.0.0.1:${listener.address().port}` };
  }
  const through = (proxy) => kubeconfigFile(server, { cluster: { "proxy-url": proxy } });

  test("proxy-url is used, over one kept connection", async () => {
    const { asked, address } = await startProxy(createServer());
    const cluster = testCluster({ kubeconfig: through(`http://me:p%40ss@${address}`) });
    for (let round = 0; round < 3; round++) await reach(cluster);
    expect(asked).toEqual([`127.0.0.1:${server.port}`]);
  });

  test("the server's certificate is checked behind it too", async () => {
    const { address } = await startProxy(createServer());
    const proxied = { "proxy-url": `http://me:p%40ss@${address}` };
    const kubeconfigs = [{ "certificate-authority-data": await otherAuthority() }, { "tls-server-name": "other" }].map(
      (wrong) => kubeconfigFile(server, { cluster: { ...proxied, ...wrong } }),
    );
    for (const kubeconfig of kubeconfigs)
      await expect(reach(testCluster({ kubeconfig }))).rejects.toThrow("certificate");
  });

  test("a refusal names the proxy, and not its password", async () => {
    const { address } = await startProxy(createServer());
    const { message } = await reach(testCluster({ kubeconfig: through(`http://me:wrong@${address}`) })).catch((e) => e);
    expect(message).toMatch(new RegExp(`through the proxy ${address}.*407`));
    expect(message).not.toContain("wrong");
  });

  test("HTTPS_PROXY may name a proxy that speaks TLS, whose certificate is checked", async () => {
    const files = await makeCertificate(server.dir, "tls-proxy", { signer: "ca", names: ["IP:127.0.0.1"] });
    const listener = createTlsServer({ cert: readFileSync(files.cert), key: readFileSync(files.key) });
    const { asked, address } = await startProxy(listener);
    // The test's own server, in a spelling that is not exempt from proxies as loopback.
    const target = `[::ffff:7f00:1]:${server.port}`;
    const cluster = { server: `https://${target}`, "tls-server-name": "kubernetes" };
    const args = ["wait", "ns/default", "--timeout", "0s", "--kubeconfig", kubeconfigFile(server, { cluster })];
    const proxy = `https://me:p%40ss@${address}`;
    const env = { HTTPS_PROXY: proxy, https_proxy: "", NO_PROXY: "", no_proxy: "" };
    const distrusted = await workspace().keelhaul(args, env);
    expect([distrusted.code, distrusted.output, asked]).toEqual([1, expect.stringMatching(/proxy.*certificate/), []]);
    const { code, output } = await workspace().keelhaul(args, { ...env, NODE_EXTRA_CA_CERTS: server.caFile });
    expect({ code, output, asked }).toEqual({ code: 0, output: "ready: 1 of 1 ready\n", asked: [target] });
  });
});

describe("through control-plane hosts", () => {
  let hosts;
  beforeAll(async () => {
    hosts = await Promise.all([startSshd(), startSshd()]);
  });
  afterAll(() => Promise.all(hosts.map((sshd) => sshd.stop())));
  afterEach(() =>
    hosts.forEach((sshd) =>
      ["kubernetes", "origin"].forEach((dir) => rmSync(sshd.path(`/etc/${dir}`), { recursive: true, force: true })),
    ),
  );

  function put(sshd, file, text) {
    mkdirSync(sshd.path(join(file, "..")), { recursive: true });
    writeFileSync(sshd.path(file), text, { mode: 0o600 });
  }
  const ADMIN = "/etc/kubernetes/admin.conf";
  function clusterOn(sshds, options = {}) {
    const pool = testPool();
    return testCluster({
      controlPlanes: sshds.map((sshd, index) => pool.reader(hostOn(sshd, {}, `cp-${index}`))),
      ...options,
    });
  }

  test("credentials that appear mid-run are found, past a dead host, and never the shell's", async () => {
    vi.stubEnv("KUBECONFIG", server.kubeconfig);
    const dead = { hostVars: { ...hosts[0].hostVars, ansible_port: await freePort() } };
    const cluster = clusterOn([dead, hosts[0]]);
    expect(await cluster.identity(never)).toBeUndefined();
    await expect(reach(cluster)).rejects.toMatchObject({ detail: { reason: "unreachable" } });
    expect(readFileSync(await cluster.kubeconfigPath(never), "utf8")).not.toContain(server.url);

    put(hosts[0], "/etc/origin/master/admin.kubeconfig", kubeconfigText(server));
    expect(await reach(cluster)).toBe("Namespace");
    expect(await cluster.identity(never)).toBe(await testCluster({ kubeconfig: server.kubeconfig }).identity(never));
  });

  test("credentials are read again after a 401 and after a certificate error", async () => {
    const cluster = clusterOn([hosts[0]]);
    put(hosts[0], ADMIN, kubeconfigText(server, { cluster: { "certificate-authority-data": await otherAuthority() } }));
    await expect(reach(cluster)).rejects.toThrow("certificate");
    put(hosts[0], ADMIN, kubeconfigText(server, { user: { token: "expired" } }));
    await expect(reach(cluster)).rejects.toThrow("Unauthorized");
    put(hosts[0], ADMIN, kubeconfigText(server));
    expect(await reach(cluster)).toBe("Namespace");
  });

  test("a kubeconfig for another cluster is refused", async () => {
    await expect(reach(clusterOn(hosts, { kubeconfig: server.kubeconfig }))).rejects.toThrow("no cluster yet");
    put(hosts[1], ADMIN, kubeconfigText(server, { cluster: { "certificate-authority-data": await otherAuthority() } }));
    await expect(reach(clusterOn(hosts, { kubeconfig: server.kubeconfig }))).rejects.toThrow(Refused);
    put(hosts[1], ADMIN, kubeconfigText(server));
    expect(await reach(clusterOn(hosts, { kubeconfig: server.kubeconfig }))).toBe("Namespace");
  });

  test("an endpoint that cannot be reached is gone round, by whichever host is up, for kubectl too", async () => {
    const unreachable = { cluster: { server: `https://127.0.0.1:${await freePort()}` } };
    for (const sshd of hosts) {
      put(sshd, ADMIN, kubeconfigText(server));
      put(sshd, "/etc/kubernetes/manifests/kube-apiserver.yaml", `- --secure-port=${server.port}\n`);
    }
    const cluster = clusterOn(hosts, { kubeconfig: kubeconfigFile(server, unreachable) });
    const api = new Api({ kube: cluster.reader, signal: never });
    expect(await reach(cluster)).toBe("Namespace");
    for (const sshd of hosts) {
      await sshd.kill();
      expect(await api.get({ kind: "ns", name: "default" })).toBeDefined();
      await sshd.start();
    }

    const path = await cluster.kubeconfigPath(never);
    const kubectl = join(await kubernetesDir(), "kubectl");
    expect(await run(kubectl, ["--kubeconfig", path, "--cache-dir", server.dir, "get", "--raw", "/readyz"])).toBe("ok");
    expect(statSync(path).mode & 0o777).toBe(0o600);
    await cluster.close();
    expect(existsSync(path)).toBe(false);
  });
});
