import { isIP, SocketAddress } from "node:net";
import type { KubeObject } from "../kube/object.ts";
import { kindOfRequest, mayAskFor, NODE_USER, type RequestSpec } from "../readiness/certificate-requests.ts";
import { specOf } from "../readiness/fields.ts";

/** What a PKCS#10 request asks for. */
export interface Requested {
  commonNames: string[];
  organizations: string[];
  /** DNS names and IP addresses. Any other kind of name is "?", which no node has. */
  names: string[];
}

export interface KnownNode {
  /** What its serving certificate may name. */
  addresses: string[];
  /** Its kubelet is talking to the API, so it has a client certificate. */
  alive: boolean;
}

export type CsrVerdict = { node: string; kind: "client" | "serving" } | { refusal: string };

/** A node that got one of these could pose as the API server. */
const API_NAMES = /^(kubernetes|openshift)(\.default(\.svc(\..*)?)?)?$|\*/;

export async function parseRequest(base64Pem: string): Promise<Requested> {
  const [{ AsnConvert }, { CertificationRequest }, { Extensions, SubjectAlternativeName }] = await Promise.all([
    import("@peculiar/asn1-schema"),
    import("@peculiar/asn1-csr"),
    import("@peculiar/asn1-x509"),
  ]);
  const pem = Buffer.from(base64Pem, "base64").toString();
  // The signer reads the first block and nothing around it, so anything more is refused.
  const body = /^\s*-----BEGIN CERTIFICATE REQUEST-----([\w+/=\s]+)-----END CERTIFICATE REQUEST-----\s*$/.exec(
    pem,
  )?.[1];
  if (!body) throw new Error("it is not one PEM block");
  const { subject, attributes } = AsnConvert.parse(
    Buffer.from(body, "base64"),
    CertificationRequest,
  ).certificationRequestInfo;
  const inSubject = (oid: string) => [...subject].flatMap((part) => [...part]).filter(({ type }) => type === oid);
  const names = [...attributes]
    .filter(({ type }) => type === "1.2.840.113549.1.9.14")
    .flatMap(({ values }) => values.flatMap((value) => [...AsnConvert.parse(value, Extensions)]))
    .filter(({ extnID }) => extnID === "2.5.29.17")
    .flatMap(({ extnValue }) => [...AsnConvert.parse(extnValue, SubjectAlternativeName)]);
  return {
    commonNames: inSubject("2.5.4.3").map(({ value }) => value.toString()),
    organizations: inSubject("2.5.4.10").map(({ value }) => value.toString()),
    names: names.map(({ dNSName, iPAddress }) => dNSName ?? iPAddress ?? "?"),
  };
}

export const normalAddress = (name: string): string =>
  isIP(name) === 6 ? new SocketAddress({ address: name, family: "ipv6" }).address : name.toLowerCase();

/** The node that a request is for, if its subject is a node's. */
export function nodeRequested({ commonNames: [name, other], organizations }: Requested): string | undefined {
  const isNode =
    name?.startsWith(NODE_USER) && !other && organizations.length === 1 && organizations[0] === "system:nodes";
  return isNode ? name?.slice(NODE_USER.length) : undefined;
}

export function judgeRequest(csr: KubeObject, requested: Requested, known: KnownNode | undefined): CsrVerdict {
  const { username, usages = [] } = specOf<RequestSpec>(csr);
  const kind = kindOfRequest(csr);
  const node = nodeRequested(requested);
  if (!kind || node === undefined) return { refusal: "it is not a kubelet's request" };
  if (!known) return { refusal: `${node} is not a known node` };
  const purpose = kind === "client" ? "client auth" : "server auth";
  const allowed = [purpose, "digital signature", "key encipherment"];
  if (!usages.includes(purpose) || usages.some((usage) => !allowed.includes(usage))) {
    return { refusal: `it asks for the usages ${usages.join(", ")}` };
  }
  if (!mayAskFor(node, csr)) return { refusal: `it is for ${node}, but ${username} asked` };
  if (username !== NODE_USER + node && known.alive) {
    return { refusal: `${username} asks to be ${node}, whose kubelet is signed in already` };
  }
  if (kind === "serving" && requested.names.length === 0) return { refusal: "it names no address" };
  const own = new Set(kind === "serving" ? known.addresses.map(normalAddress) : []);
  const foreign = requested.names.map(normalAddress).filter((name) => !own.has(name) || API_NAMES.test(name));
  return foreign.length > 0 ? { refusal: `${foreign.join(", ")} is no address of ${node}` } : { node, kind };
}
