import { X509Certificate } from "node:crypto";
import { expiredCopy } from "../../support/certificates.ts";
import { until } from "../../support/processes.ts";
import { CONTROL_PLANES, HOSTS } from "../layout.ts";
import { powerCycle } from "../power.ts";
import { putFiles, ssh, trySsh } from "../ssh.ts";

const PKI = "/etc/kubernetes/pki";
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n?/;
const EMBEDDED = /(?<=client-certificate-data: )\S+/;
const LEAVES = `${PKI}/*.crt ${PKI}/etcd/*.crt /etc/kubernetes/*.conf /var/lib/kubelet/pki/kubelet-client-current.pem`;

async function readFiles(host, patterns): Promise<Record<string, string>> {
  const listing = await ssh(host, `for file in ${patterns}; do [ ! -f $file ] || echo $file $(base64 -w0 $file); done`);
  const lines = listing
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  return Object.fromEntries(lines.map(([path, content = ""]) => [path, atob(content)]));
}

/** Every certificate that kubeadm or a kubelet renews has expired. The clock is the machine's, so they are signed anew. */
export async function expiredCerts({ hosts = HOSTS } = {}) {
  const authorities = await readFiles(CONTROL_PLANES[0], `${PKI}/*ca.* ${PKI}/etcd/ca.*`);
  function expire(pem) {
    const certificate = new X509Certificate(pem);
    const signedIt = (path) =>
      path.endsWith(".crt") && certificate.verify(new X509Certificate(authorities[path]).publicKey);
    const signer = !certificate.ca && Object.keys(authorities).find(signedIt);
    return signer ? expiredCopy(pem, authorities[signer.replace(/crt$/, "key")]) : pem;
  }

  async function expireOn(host) {
    await ssh(host, "systemctl stop kubelet");
    const files = Object.entries(await readFiles(host, LEAVES)).map(([path, text]) => [
      path,
      text.replace(CERTIFICATE, expire).replace(EMBEDDED, (data) => btoa(expire(atob(data)))),
    ]);
    await putFiles(host, Object.fromEntries(files));
  }
  await Promise.all(hosts.map(expireOn));
  await powerCycle(...hosts);

  const givenUp =
    "! systemctl is-enabled -q kubelet || journalctl -q -u kubelet -n 30 | grep -q 'client certificate.* is expired'";
  for (const host of hosts) {
    await until(`the kubelet on ${host} to give up`, async () => (await trySsh(host, givenUp)).code === 0, 60_000, 300);
  }
}
