import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request as httpsRequest } from "node:https";
import { join } from "node:path";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { createCluster } from "../../src/kube/cluster.ts";
import { startApiServer } from "./api-server.ts";
import { makeCertificate } from "./certificates.ts";

let serial = 0;

/** An API server for all the tests of a file. Its fields are there once they begin. */
export function sharedApiServer(options = {}) {
  const server: any = {};
  beforeAll(async () => void Object.assign(server, await startApiServer(options)));
  afterAll(() => server.stop());
  return server;
}

/** A client that is closed when the test ends. */
export function testCluster(options) {
  const secrets = [];
  const cluster = createCluster({ controlPlanes: [], secret: (value) => secrets.push(value), ...options });
  onTestFinished(() => cluster.close());
  return { ...cluster, secrets };
}

/** Sends a request that must succeed. */
export async function must(server, ...request) {
  const { status, body } = await server.request(...request);
  if (status >= 300) throw new Error(`${request[0]} ${request[1]} gave ${status}: ${JSON.stringify(body)}`);
  return body;
}

export async function newNamespace(server) {
  const name = `ns-${++serial}`;
  await must(server, "POST", "/api/v1/namespaces", { metadata: { name } });
  return name;
}

/** The server's kubeconfig, with fields of its cluster changed or another user. */
export function kubeconfigText(server, { cluster = {}, user = undefined as object } = {}) {
  const config = parse(readFileSync(server.kubeconfig, "utf8"));
  Object.assign(config.clusters[0].cluster, cluster);
  config.users[0].user = user ?? config.users[0].user;
  return stringify(config);
}

export function kubeconfigFile(server, changes) {
  const file = join(server.dir, `kubeconfig-${++serial}`);
  writeFileSync(file, kubeconfigText(server, changes));
  return file;
}

export const setPodReady = (server, namespace, name, ready = true) =>
  must(server, "PATCH", `/api/v1/namespaces/${namespace}/pods/${name}/status`, {
    status: { phase: "Running", conditions: [{ type: "Ready", status: ready ? "True" : "False" }] },
  });

export async function addPod(server, namespace, name, { ready = true, metadata = {}, ...spec }: any = {}) {
  await must(server, "POST", `/api/v1/namespaces/${namespace}/pods`, {
    metadata: { name, labels: { app: "web" }, ...metadata },
    spec: { containers: [{ name: "main", image: "app:1" }], ...spec },
  });
  await setPodReady(server, namespace, name, ready);
}

export const definition = (kind, group = "example.test") => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

/** An HTTPS server on loopback with a certificate from the cluster's CA. */
export async function serveTls(server, handle) {
  const files = await makeCertificate(server.dir, `tls-${++serial}`, { signer: "ca", names: ["IP:127.0.0.1"] });
  const listener = createServer({ cert: readFileSync(files.cert), key: readFileSync(files.key) }, handle);
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  return `https://127.0.0.1:${(listener.address() as any).port}`;
}

/** Stands before the real server. `fault(url, response)` returns true when it has taken a request for itself. */
export async function faultyFront(server, fault) {
  const urls = [];
  const address = await serveTls(server, (request, response) => {
    const url = new URL(request.url, server.url);
    urls.push(url);
    if (fault(url, response, request)) return;
    const { method, headers } = request;
    const onward = httpsRequest(url, { method, headers, ca: readFileSync(server.caFile) }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
    response.on("close", () => onward.destroy());
    request.pipe(onward.on("error", () => response.destroy()));
  });
  const kubeconfig = kubeconfigFile(server, { cluster: { server: address }, user: { token: server.tokens.admin } });
  return { kubeconfig, urls };
}

export function answer(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(`${JSON.stringify(body)}\n`);
  return true;
}

export const NODE_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
export const microTimeAgo = (milliseconds) => new Date(Date.now() - milliseconds).toISOString().replace("Z", "000Z");

/** A Node whose lease outlasts the test, as if it had a kubelet. */
export async function addLiveNode(server, name, ready = "True") {
  const status = { conditions: [{ type: "Ready", status: ready }] };
  await must(server, "POST", "/api/v1/nodes", { metadata: { name }, status });
  const spec = { renewTime: microTimeAgo(0), leaseDurationSeconds: 3600 };
  await must(server, "POST", NODE_LEASES, { metadata: { name }, spec });
}
