import { hash, X509Certificate } from "node:crypto";
import { InvalidInput } from "../errors.ts";
import { readText } from "../source/text.ts";
import { type Profile, textField } from "./kubeconfig.ts";

export const sha256 = (data: string | Buffer): string => `sha256:${hash("sha256", data)}`;

/** The hash of each certificate's public key, as kubeadm prints it. A renewed CA keeps its hash. */
export function keyHashes(pem: string, source: string): string[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map((certificate) => {
    try {
      return sha256(new X509Certificate(certificate).publicKey.export({ type: "spki", format: "der" }));
    } catch {
      throw new InvalidInput(`the certificate authority of ${source} is not a valid certificate`);
    }
  });
}

export function authoritiesOf({ context, cluster }: Profile): string[] {
  const file = textField(cluster, "certificate-authority");
  const data = textField(cluster, "certificate-authority-data") ?? "";
  return keyHashes(file ? readText(file) : Buffer.from(data, "base64").toString(), `context "${context}"`);
}
