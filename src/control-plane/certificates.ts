import { X509Certificate } from "node:crypto";
import { posix } from "node:path";
import { messageOf, StepFailed } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { outputOf, parseSections, SECTION } from "./sections.ts";

// Only certificates are printed: the kubelet's file and the kubeconfigs hold keys too.
const PROBE = `${SECTION}
pem() { sed -n '/-BEGIN CERTIFICATE-/,/-END CERTIFICATE-/p' "$@"; }
section now; date +%s
pki=/etc/kubernetes/pki; [ -d $pki ] || pki=/etc/kubernetes/ssl
for file in $pki/*.crt $pki/etcd/*.crt /etc/ssl/etcd/ssl/*.pem /etc/etcd/*.crt /etc/origin/master/*.crt; do
  case $file in *-key.pem) continue;; esac
  [ ! -f "$file" ] || { section certificate "$file"; pem "$file"; }
done
for file in /etc/kubernetes/*.conf /etc/origin/master/*.kubeconfig /etc/origin/node/node.kubeconfig; do
  [ -f "$file" ] || continue
  section certificate "$file"
  sed -n 's/^ *client-certificate-data: *//p' "$file" | head -n 1 | base64 -d 2>/dev/null | pem
  named=$(sed -n 's/^ *client-certificate: *//p' "$file" | head -n 1)
  (cd "\${file%/*}"; [ ! -f "$named" ] || pem "$named")
done`;

/** What `kubeadm certs renew all` renews. */
const KUBEADM_LEAVES =
  /^\/etc\/kubernetes\/((admin|super-admin|controller-manager|scheduler)\.conf|(pki|ssl)\/(apiserver(-kubelet-client|-etcd-client)?|front-proxy-client|etcd\/(server|peer|healthcheck-client))\.crt)$/;

export interface Certificate {
  path: string;
  subject: string;
  not_after: string;
  days_left: number;
  expired: boolean;
  /** Who renews it. */
  role: "ca" | "kubeadm" | "kubelet" | "other";
}

function roleOf(path: string, certificate: X509Certificate): Certificate["role"] {
  if (certificate.ca) return "ca";
  if (["kubelet.conf", "node.kubeconfig"].includes(posix.basename(path))) return "kubelet";
  return KUBEADM_LEAVES.test(path) ? "kubeadm" : "other";
}

/** The soonest to expire first, by the host's own clock. */
function parseCertificates(output: string): Certificate[] {
  const sections = parseSections(output);
  const now = Number(sections.find(({ kind }) => kind === "now")?.text) * 1000;
  return sections
    .filter(({ text }) => text.includes("-END CERTIFICATE-"))
    .map(({ name: path, text }): Certificate => {
      const certificate = readCertificate(path, text);
      const end = Date.parse(certificate.validTo);
      return {
        path,
        subject: (certificate.subject ?? "").replaceAll("\n", ","),
        not_after: new Date(end).toISOString().replace(".000", ""),
        days_left: Math.floor((end - now) / 86_400_000),
        expired: end <= now,
        role: roleOf(path, certificate),
      };
    })
    .sort((a, b) => a.not_after.localeCompare(b.not_after));
}

function readCertificate(path: string, pem: string): X509Certificate {
  try {
    return new X509Certificate(pem);
  } catch (error) {
    throw new StepFailed(`${path} holds a damaged certificate: ${messageOf(error)}`);
  }
}

export async function readCertificates(shell: HostReader, signal: AbortSignal): Promise<Certificate[]> {
  return parseCertificates(outputOf(await shell.probe({ script: PROBE, signal }), shell, "read the certificates"));
}
