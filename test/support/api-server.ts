import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { Agent, request as httpsRequest } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stringify } from "yaml";
import { makeCertificate } from "./certificates.ts";
import { freePort, run, startServer } from "./processes.ts";
import { etcdDir, kubernetesDir } from "./tools.ts";

const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${String(value)}`);
const base64 = (file) => readFileSync(file, "base64");

async function makeCredentials(dir) {
  const [ca, proxyCa] = await Promise.all([makeCertificate(dir, "ca"), makeCertificate(dir, "proxy-ca")]);
  const [server, admin, proxy] = await Promise.all([
    makeCertificate(dir, "server", { signer: "ca", names: ["IP:127.0.0.1", "DNS:localhost", "DNS:kubernetes"] }),
    makeCertificate(dir, "admin", { signer: "ca", subject: "/O=system:masters/CN=admin" }),
    makeCertificate(dir, "proxy", { signer: "proxy-ca" }),
  ]);
  const tokens = { admin: randomUUID(), limited: randomUUID() };
  const [tokenFile, signingKey] = [join(dir, "tokens.csv"), join(dir, "sa.key")];
  writeFileSync(tokenFile, `${tokens.admin},admin,1,system:masters\n${tokens.limited},limited,2\n`);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(signingKey, privateKey.export({ type: "sec1", format: "pem" }));
  const serverFlags = flags({
    "tls-cert-file": server.cert,
    "tls-private-key-file": server.key,
    "client-ca-file": ca.cert,
    "token-auth-file": tokenFile,
    "service-account-key-file": signingKey,
    "service-account-signing-key-file": signingKey,
    "service-account-issuer": "https://kubernetes.default.svc",
    "requestheader-client-ca-file": proxyCa.cert,
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
    "proxy-client-cert-file": proxy.cert,
    "proxy-client-key-file": proxy.key,
  });
  return { ca, admin, tokens, signingKey, serverFlags };
}

function writeKubeconfig(file, url, caFile, user) {
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster: { server: url, "certificate-authority-data": base64(caFile) } }],
    users: [{ name: "test", user }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  writeFileSync(file, stringify(config), { mode: 0o600 });
  return file;
}

async function startEtcd(dir) {
  const [url, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const server = startServer(
    join(await etcdDir(), "etcd"),
    flags({
      "data-dir": join(dir, "etcd"),
      "listen-client-urls": url,
      "advertise-client-urls": url,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
      "heartbeat-interval": 20,
      "election-timeout": 100,
      "unsafe-no-fsync": true,
    }),
  );
  await server.ready(() => server.log().includes("serving client traffic"));
  return { ...server, url };
}

function auditFlags(dir, file) {
  const policy = join(dir, "audit-policy.yaml");
  const rules = [{ level: "Metadata", omitStages: ["RequestReceived"] }];
  writeFileSync(policy, stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));
  writeFileSync(file, "");
  return flags({ "audit-policy-file": policy, "audit-log-path": file });
}

/**
 * A real etcd and kube-apiserver on loopback. There is no kubelet, so tests write pod and node status themselves.
 * `controllers` is true for the controller manager's default set, or a list of controller names.
 */
export async function startApiServer({
  version = "1.34.3",
  auditLog = false as boolean | string,
  extraArgs = [] as string[],
  controllers = false as boolean | string[],
  scheduler = false,
} = {}) {
  const [bin] = await Promise.all([kubernetesDir(version), etcdDir()]);
  const dir = await mkdtemp(join(tmpdir(), "keelhaul-api-"));
  const removeDir = () => rmSync(dir, { recursive: true, force: true });
  process.once("exit", removeDir);
  const [{ ca, admin, tokens, signingKey, serverFlags }, etcd] = await Promise.all([
    makeCredentials(dir),
    startEtcd(dir),
  ]);
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const auditFile = typeof auditLog === "string" ? auditLog : join(dir, "audit.log");
  const kubeconfig = writeKubeconfig(join(dir, "admin.conf"), url, ca.cert, {
    "client-certificate-data": base64(admin.cert),
    "client-key-data": base64(admin.key),
  });
  const [caPem, cert, key] = [ca.cert, admin.cert, admin.key].map((file) => readFileSync(file));
  const agent = new Agent({ keepAlive: true, maxSockets: 32, ca: caPem, cert, key });

  /** Gives `{status, body}` for any status. A PATCH is a merge patch unless `contentType` says otherwise. */
  async function request(method, path, body?, contentType?) {
    const type = contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json");
    const payload = typeof body === "object" ? JSON.stringify(body) : (body ?? "");
    const headers = { "content-type": type, "content-length": Buffer.byteLength(payload), "user-agent": "test" };
    const response: any = await new Promise((resolve, reject) => {
      httpsRequest(url + path, { method, agent, headers }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const answer = await text(response);
    const isJson = response.headers["content-type"]?.includes("json");
    return { status: response.statusCode, body: isJson ? JSON.parse(answer) : answer };
  }
  const answers = (path) =>
    request("GET", path).then(
      ({ status }) => status === 200,
      () => false,
    );

  const args = [
    ...serverFlags,
    ...flags({
      "etcd-servers": etcd.url,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.96.0.0/16",
      // Aggregated APIs are then dialled at their endpoints, never at a cluster IP, which is not on this machine.
      "enable-aggregator-routing": true,
      "authorization-mode": "Node,RBAC",
      "disable-admission-plugins": "ServiceAccount",
      "allow-privileged": true,
    }),
    ...(auditLog ? auditFlags(dir, auditFile) : []),
    ...extraArgs,
  ];
  let apiServer;
  const companions = [];
  async function start() {
    apiServer = startServer(join(bin, "kube-apiserver"), args);
    await apiServer.ready(async () => (await answers("/readyz")) && answers("/api/v1/namespaces/default"));
  }
  async function startCompanion(program, readyLine, extra = {}) {
    const common = { kubeconfig, "secure-port": 0, "leader-elect": false, "kube-api-qps": 500, v: 1 };
    const server = startServer(join(bin, program), flags({ ...common, ...extra }));
    companions.push(server);
    await server.ready(() => readyLine.test(server.log()));
  }
  async function stop() {
    agent.destroy();
    await Promise.all([apiServer, etcd, ...companions].map((server) => server.stop()));
    process.off("exit", removeDir);
    removeDir();
  }

  try {
    await start();
    await Promise.all([
      scheduler && startCompanion("kube-scheduler", /Starting Kubernetes Scheduler/),
      controllers &&
        startCompanion("kube-controller-manager", /Started controller|Caches are synced/, {
          controllers: controllers === true ? "*" : controllers.join(","),
          "root-ca-file": ca.cert,
          "service-account-private-key-file": signingKey,
          "cluster-signing-cert-file": ca.cert,
          "cluster-signing-key-file": ca.key,
          "flex-volume-plugin-dir": join(dir, "plugins"),
        }),
    ]);
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    url,
    port,
    dir,
    kubeconfig,
    caFile: ca.cert,
    caKeyFile: ca.key,
    certFile: admin.cert,
    keyFile: admin.key,
    etcdUrl: etcd.url,
    /** Bearer tokens. The user `limited` may do nothing until a test binds a role to it. */
    tokens,
    limitedKubeconfig: writeKubeconfig(join(dir, "limited.conf"), url, ca.cert, { token: tokens.limited }),
    auditFile,
    auditEvents: () =>
      readFileSync(auditFile, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    request,
    /** Gives standard output, and throws on a failure. A last argument `{input}` is standard input. */
    kubectl(...words) {
      const options = typeof words.at(-1) === "object" ? words.pop() : {};
      return run(join(bin, "kubectl"), [...flags({ kubeconfig, "cache-dir": join(dir, "cache") }), ...words], options);
    },
    /** Kills the API server alone; `start` brings it back with the same port and data. */
    kill: () => apiServer.stop(),
    start,
    restart: () => apiServer.stop().then(start),
    stop,
  };
}
