import type { KubeObject } from "../../kube/object.ts";
import { conditionsOf, counted, some, specOf } from "../../readiness/fields.ts";
import { CERTIFICATE_REQUESTS, NODES } from "../../readiness/kinds.ts";
import { command } from "../commands.ts";
import type { Cause } from "../lead.ts";

interface RequestSpec {
  signerName: string;
  username: string;
  request: string;
}

const PREFIX = "system:node:";
const SERVING = "kubernetes.io/kubelet-serving";

/** The node in the request's subject. In DER, the byte before a text is its length. */
function nodeNameOf(request: KubeObject): string | undefined {
  const { username, request: encoded } = specOf<RequestSpec>(request);
  const pem = Buffer.from(encoded ?? "", "base64").toString();
  const der = Buffer.from(pem.replace(/-----.*-----/g, ""), "base64");
  const start = der.indexOf(PREFIX);
  const subject = start > 0 ? der.toString("utf8", start, start + (der[start - 1] ?? 0)) : username;
  return subject?.startsWith(PREFIX) ? subject.slice(PREFIX.length) : undefined;
}

export const certificateRequests: Cause = (scene) =>
  scene.all(CERTIFICATE_REQUESTS).flatMap((request) => {
    const { signerName, username } = specOf<RequestSpec>(request);
    const name = nodeNameOf(request);
    const isKubelets =
      !signerName || signerName === SERVING || signerName === "kubernetes.io/kube-apiserver-client-kubelet";
    if (!name || !isKubelets || conditionsOf(request).length > 0) return [];
    const node = scene.find(NODES, undefined, name);
    const isServing = signerName === SERVING;
    return {
      cause: "pending-certificate-requests",
      key: "",
      // Without a serving certificate a node is still Ready: only logs and exec fail.
      subjects: node && !isServing && !scene.isReady(node) ? [node, request] : [request],
      root: true,
      clusterWide: true,
      tell(subjects) {
        const requests = subjects.filter(({ kind }) => kind !== "Node");
        const names = [...new Set(requests.flatMap((one) => nodeNameOf(one) ?? []))];
        const known = requests.filter((one) => scene.find(NODES, undefined, nodeNameOf(one) ?? ""));
        const strangers = names.filter((one) => !scene.find(NODES, undefined, one));
        return {
          summary: `The kubelet on ${some(names)} waits for a certificate: nobody has approved ${counted(requests.length, "certificate signing request")}.`,
          chain: [
            "a kubelet needs a client certificate to report, and a serving one for logs and exec",
            "its request is Pending",
          ],
          evidence: [
            `${request.metadata.name} was made by ${username} for ${name}. Check who made each request before you approve it.`,
            ...(strangers.length > 0
              ? [`No node is called ${some(strangers)}, so the fix leaves those requests out.`]
              : []),
          ],
          fix:
            known.length > 0
              ? command("kubectl", "certificate", "approve", ...known.map(({ metadata }) => metadata.name))
              : undefined,
        };
      },
    };
  });
