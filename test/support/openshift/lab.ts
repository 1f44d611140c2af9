import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BUSYBOX, CONTROL_PLANES, kubectl, labEnvironment, spawnInLab, ssh, until, waitForCluster } from "../lab.ts";
import { STAND_IN_OPERATOR } from "../plan-check.ts";
import { clientOf, NODES, removeCrds } from "./client.ts";
import { installOperators, NAMESPACES, runControllers } from "./index.ts";
import { CURRENT, KUBELET_CONFIGS } from "./machine-config.ts";

const [MASTER, WORKER] = ["master", "worker"].map((role) => `node-role.kubernetes.io/${role}`);

const ROUTER = {
  image: BUSYBOX,
  command: ["busybox", "httpd", "-f", "-p", "8080"],
  readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
};

/** The test process is not on the lab's network, so it reaches the API through kubectl's proxy on a private socket. */
async function connect() {
  await kubectl("version");
  const folder = mkdtempSync(join(tmpdir(), "keelhaul-proxy-"));
  const socketPath = join(folder, "api");
  const words = ["--pdeathsig", "KILL", "kubectl", "proxy", `--unix-socket=${socketPath}`];
  const proxy = spawnInLab("setpriv", words, { env: await labEnvironment(), stdio: ["ignore", "pipe", "ignore"] });
  await once(proxy.stdout, "data");
  async function request(method, path, body) {
    const payload = body ? JSON.stringify(body) : "";
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = {
      "content-type": type,
      "content-length": Buffer.byteLength(payload),
      "user-agent": STAND_IN_OPERATOR,
    };
    const response: any = await new Promise((resolve, reject) => {
      httpRequest({ socketPath, method, path, headers }, resolve).on("error", reject).end(payload);
    });
    const answer = await text(response);
    return { status: response.statusCode, body: answer.startsWith("{") ? JSON.parse(answer) : answer };
  }
  function close() {
    proxy.kill();
    rmSync(folder, { recursive: true, force: true });
  }
  return { api: clientOf(request), folder, close };
}

/** Gives the lab's cluster OpenShift's CRDs, node roles and the test operators. Its routers are real pods. */
export async function dressLabAsOpenShift() {
  const { api, folder, close } = await connect();
  const original = new Map<string, any>((await api.list(NODES)).map((node) => [node.metadata.name, node]));
  const label = (name) =>
    api.patch(`${NODES}/${name}`, { metadata: { labels: { [CONTROL_PLANES.includes(name) ? MASTER : WORKER]: "" } } });
  const operators = await installOperators(api, ROUTER);
  await Promise.all([...original.keys()].map(label));
  const stopControllers = runControllers(Object.values(operators), 400);

  /** A kubelet registers only when it starts, so a deleted Node stays away until this. */
  async function bringBack(name) {
    const { metadata, spec } = original.get(name);
    const { labels, annotations } = metadata;
    if (!(await api.create(NODES, { metadata: { name, labels, annotations }, spec }))) return;
    await ssh(name, "systemctl restart kubelet");
    await label(name);
    await until(`${name} to take pods`, async () => !(await api.get(`${NODES}/${name}`)).spec.taints, 60_000, 200);
  }

  async function undress() {
    await stopControllers();
    for (const { metadata } of await api.list(KUBELET_CONFIGS)) {
      await api.patch(`${KUBELET_CONFIGS}/${metadata.name}`, { metadata: { finalizers: null } });
    }
    const namespaces = NAMESPACES.map((name) => `/api/v1/namespaces/${name}`);
    await Promise.all(namespaces.map(api.remove));
    await Promise.all([...original.keys()].map(bringBack));
    for (const [name, { spec }] of original) {
      const metadata = { labels: { [MASTER]: null, [WORKER]: null }, annotations: { [CURRENT]: null } };
      await api.patch(`${NODES}/${name}`, { metadata, spec: { taints: spec.taints ?? null } });
    }
    await removeCrds(api);
    for (const path of namespaces) await until(`${path} to go`, async () => !(await api.get(path)), 120_000, 300);
    await waitForCluster();
  }

  return { ...operators, api, folder, bringBack, stopControllers, close, undress: () => undress().finally(close) };
}
