import { readFileSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { makeCertificate } from "../../support/certificates.ts";
import { until } from "../../support/processes.ts";
import { kubectl, kubectlJson } from "../clients.ts";
import { liveDir, REGISTRY } from "../layout.ts";

export const applyAll = (items) =>
  kubectl("apply", "-f", "-", { input: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });

/** A namespace, Deployment and Service: haproxy, answering HTTPS by these frontend rules. Also gives its CA. */
export async function httpsServer({ namespace, name, rules, backends = "" }) {
  const dir = await mkdtemp(join(liveDir, "backend-"));
  const ca = await makeCertificate(dir, "ca");
  const { cert, key } = await makeCertificate(dir, name, { signer: "ca", names: [`DNS:${name}.${namespace}.svc`] });
  const config = `global
  maxconn 100
  nbthread 1
defaults
  mode http
  timeout connect 1s
  timeout client 30s
  timeout server 5s
frontend serve
  bind :8443 ssl crt /config/tls.pem
  option http-buffer-request
  # A kept connection would stay with whichever pod had that address at the time.
  option httpclose
  ${rules.join("\n  ")}
${backends}
`;
  const metadata = { name, namespace };
  const labels = { app: name };
  const container = {
    name,
    image: `${REGISTRY}/haproxy:2.6`,
    command: ["haproxy", "-db", "-f", "/config/haproxy.cfg"],
    readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 1 },
    volumeMounts: [{ name: "config", mountPath: "/config" }],
  };
  const pod = {
    terminationGracePeriodSeconds: 0,
    containers: [container],
    volumes: [{ name: "config", secret: { secretName: name } }],
  };
  const stringData = { "haproxy.cfg": config, "tls.pem": readFileSync(cert, "utf8") + readFileSync(key, "utf8") };
  const objects = [
    ...(namespace === "kube-system" ? [] : [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }]),
    { apiVersion: "v1", kind: "Secret", metadata, stringData },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector: labels, ports: [{ port: 443, targetPort: 8443 }] },
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
  ];
  return { objects, caBundle: readFileSync(ca.cert, "base64") };
}

/** Deletes an app's pods, and waits until they are gone. */
export async function deletePods({ namespace, name }) {
  const selection = ["pods", "-n", namespace, "-l", `app=${name}`];
  await kubectl("delete", ...selection, "--wait=false");
  await until(
    `the pods of ${name} to go`,
    async () => (await kubectlJson("get", ...selection)).items.length === 0,
    60_000,
    300,
  );
}
