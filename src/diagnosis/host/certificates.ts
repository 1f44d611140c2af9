import { X509Certificate } from "node:crypto";
import { onHost } from "../commands.ts";
import type { HostFault, HostState } from "./probe.ts";

function certificatesOf(host: HostState) {
  const texts = [
    ...host.each("certificate").map(([file, lines]) => ({ file, pem: lines.join("\n") })),
    // A kubeconfig that points at a file has no certificate of its own.
    ...host
      .each("embedded")
      .flatMap(([file, [data]]) => (data ? [{ file, pem: Buffer.from(data, "base64").toString() }] : [])),
  ];
  return texts.map(({ file, pem }) => {
    try {
      const { validFrom, validTo, ca } = new X509Certificate(pem);
      return { file, ca, from: new Date(validFrom), to: new Date(validTo) };
    } catch {
      return { file };
    }
  });
}

/** By the host's own clock, which is the one that its components go by. */
export function certificateFault(host: HostState): HostFault | undefined {
  const now = new Date(Number(host.lines("clock")[0]) * 1000);
  const certificates = certificatesOf(host);
  const expired = certificates.filter(({ to }) => to && to < now);
  if (expired.length > 0) {
    const isAuthority = expired.some(({ ca }) => ca);
    const isKubelets = expired.every(
      ({ file }) => file.includes("kubelet.conf") || file.includes("kubelet-client-current"),
    );
    return {
      cause: "certificate-expired",
      what: isAuthority
        ? "a certificate authority has expired"
        : isKubelets
          ? "the kubelet's client certificate has expired"
          : "certificates have expired",
      evidence: expired.map(({ file, to }) => `${file} expired at ${to?.toISOString()}`),
      fix: isAuthority ? undefined : "keelhaul run renew-certs",
    };
  }
  const early = certificates.find(({ from }) => from && from > now);
  if (early) {
    return {
      cause: "clock-behind",
      what: "the clock is behind, so certificates are not valid yet",
      evidence: [`The clock says ${now.toISOString()}; ${early.file} is valid from ${early.from?.toISOString()}`],
      fix: onHost(host.name, "sudo timedatectl set-ntp true"),
    };
  }
  const broken = certificates.filter(({ to }) => !to).map(({ file }) => `${file} holds no readable certificate`);
  return broken.length > 0
    ? { cause: "certificate-damaged", what: "a certificate file is damaged", evidence: broken }
    : undefined;
}
