import { X509Certificate } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run, until } from "../../support/processes.ts";
import { CONTROL_PLANES, HOSTS, liveDir } from "../layout.ts";
import { powerCycle } from "../power.ts";
import { putFiles, ssh, trySsh } from "../ssh.ts";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n?/;
const EMBEDDED = /(?<=client-certificate-data: )\S+/;
const KUBELET_PEM = "/var/lib/kubelet/pki/kubelet-client-current.pem";

async function readFiles(host, patterns) {
  const listing = await ssh(host, `for file in ${patterns}; do [ ! -f $file ] || echo $file $(base64 -w0 $file); done`);
  const lines = listing
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split(" "));
  return lines.map(([path, content]) => [path, Buffer.from(content, "base64").toString()]);
}

/** The same certificate from the same CA, but ended yesterday. The clock is the machine's, so it cannot be moved. */
async function expire(pem, authorities, dir) {
  const certificate = new X509Certificate(pem);
  const authority = authorities.find(({ cert }) => certificate.verify(cert.publicKey));
  if (certificate.ca || !authority) return pem;
  const signer = ["-CA", join(dir, `${authority.name}.crt`), "-CAkey", join(dir, `${authority.name}.key`)];
  return run("openssl", ["x509", ...signer, "-set_serial", String(Date.now()), "-days", "-1"], { input: pem });
}

/** Every certificate that kubeadm or a kubelet renews has expired, as after a year switched off. */
export async function expiredCerts({ hosts = HOSTS } = {}) {
  const dir = await mkdtemp(join(liveDir, "expired-"));
  const names = ["ca", "front-proxy-ca", "etcd/ca"];
  const authorities = [];
  for (const [path, text] of await readFiles(
    CONTROL_PLANES[0],
    names.map((name) => `/etc/kubernetes/pki/${name}.*`).join(" "),
  )) {
    const file = path.replace("/etc/kubernetes/pki/", "").replace("/", "-");
    await writeFile(join(dir, file), text, { mode: 0o600 });
    if (file.endsWith(".crt"))
      authorities.push({ name: file.slice(0, -4), cert: new X509Certificate(await readFile(join(dir, file))) });
  }

  async function expireOn(host) {
    const patterns = `/etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /etc/kubernetes/*.conf ${KUBELET_PEM}`;
    const files = {};
    for (const [path, text] of await readFiles(host, patterns)) {
      const [pem] = CERTIFICATE.exec(text) ?? [];
      const [embedded] = EMBEDDED.exec(text) ?? [];
      if (pem) files[path] = text.replace(pem, await expire(pem, authorities, dir));
      if (embedded) files[path] = text.replace(embedded, btoa(await expire(atob(embedded), authorities, dir)));
    }
    await ssh(host, "systemctl stop kubelet");
    await putFiles(host, files);
  }
  await Promise.all(hosts.map(expireOn));
  await rm(dir, { recursive: true });

  await powerCycle(...hosts);
  const gaveUp = (host) => trySsh(host, "journalctl -q -u kubelet -n 30 | grep -q 'client certificate.* is expired'");
  for (const host of hosts)
    await until(`the kubelet on ${host} to give up`, async () => (await gaveUp(host)).code === 0, 60_000, 300);
}
