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
