import { sign, X509Certificate } from "node:crypto";
import { join } from "node:path";
import { AsnConvert } from "@peculiar/asn1-schema";
import { Certificate, Validity } from "@peculiar/asn1-x509";
import { run } from "./processes.ts";

/** Writes NAME.crt and NAME.key in `dir`: a CA, or a certificate signed by the CA named `signer`. */
export async function makeCertificate(dir, name, { subject = `/CN=${name}`, signer = "", names = [] } = {}) {
  const extensions = signer
    ? ["extendedKeyUsage=serverAuth,clientAuth", "keyUsage=digitalSignature"]
    : ["basicConstraints=critical,CA:TRUE", "keyUsage=digitalSignature,keyCertSign"];
  if (names.length > 0) extensions.push(`subjectAltName=${names.join(",")}`);
  const [cert, key] = [join(dir, `${name}.crt`), join(dir, `${name}.key`)];
  await run("openssl", [
    ..."req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650".split(" "),
    ...(signer ? ["-CA", join(dir, `${signer}.crt`), "-CAkey", join(dir, `${signer}.key`)] : []),
    ...extensions.flatMap((extension) => ["-addext", extension]),
    "-subj",
    subject,
    "-out",
    cert,
    "-keyout",
    key,
  ]);
  return { cert, key };
}

/** The same certificate, signed again with its CA's key, but ended yesterday. */
export function expiredCopy(pem, caKey) {
  const certificate = AsnConvert.parse(new X509Certificate(pem).raw, Certificate);
  const daysAgo = (days) => new Date(Date.now() - days * 86_400_000);
  certificate.tbsCertificate.validity = new Validity({ notBefore: daysAgo(366), notAfter: daysAgo(1) });
  const signature = sign("sha256", Buffer.from(AsnConvert.serialize(certificate.tbsCertificate)), caKey);
  certificate.signatureValue = new Uint8Array(signature).buffer;
  return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
}

/** Has `user` ask the API server for a node's certificate: a serving one if it has `names`, else a client's. */
export async function requestCertificate(server, { name, node, user, group = "testers", names = "", signer = "" }) {
  const pem = await run("openssl", [
    ..."req -new -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null".split(" "),
    ...(names ? ["-addext", `subjectAltName=${names}`] : []),
    "-subj",
    `/O=system:nodes/CN=system:node:${node}`,
  ]);
  const spec = {
    request: btoa(pem),
    signerName: `kubernetes.io/${signer || (names ? "kubelet-serving" : "kube-apiserver-client-kubelet")}`,
    usages: ["digital signature", names ? "server auth" : "client auth"],
  };
  const request = { apiVersion: "certificates.k8s.io/v1", kind: "CertificateSigningRequest", metadata: { name }, spec };
  const identity = [`--as=${user}`, `--as-group=${group}`, "--as-group=system:masters"];
  await server.kubectl("create", "-f", "-", "--validate=false", ...identity, { input: JSON.stringify(request) });
  return name;
}
