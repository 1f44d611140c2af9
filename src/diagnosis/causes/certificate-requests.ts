import type { KubeObject } from "../../kube/object.ts";
import { kindOfRequest, mayAskFor, NODE_USER, type RequestSpec } from "../../readiness/certificate-requests.ts";
import { conditionsOf, counted, some, specOf } from "../../readiness/fields.ts";
import { CERTIFICATE_REQUESTS, NODES } from "../../readiness/kinds.ts";
import { command, kubectl } from "../commands.ts";
import type { Cause, Story } from "../lead.ts";
import type { Scene } from "../scene.ts";

/** The node in the request's subject. In DER, the byte before a text is its length. */
function requestedNode(request: KubeObject): string | undefined {
  const { username, request: encoded } = specOf<RequestSpec>(request);
  const pem = Buffer.from(encoded ?? "", "base64").toString();
  const der = Buffer.from(pem.replace(/-----.*-----/g, ""), "base64");
  const start = der.indexOf(NODE_USER);
  const subject = start > 0 ? der.toString("utf8", start, start + (der[start - 1] ?? 0)) : username;
  return subject?.startsWith(NODE_USER) ? subject.slice(NODE_USER.length) : undefined;
}

/** Why the fix must not approve it: whoever asked would then be that node. */
function doubtOf(request: KubeObject, scene: Scene): string | undefined {
  const name = requestedNode(request) ?? "";
  const { username } = specOf<RequestSpec>(request);
  if (!scene.find(NODES, undefined, name)) return `no node is called ${name}`;
  return mayAskFor(name, request) ? undefined : `it is for ${name}, but ${username} asked`;
}

function story(first: KubeObject, requests: KubeObject[], scene: Scene): Story {
  const nodes = [...new Set(requests.flatMap((one) => requestedNode(one) ?? []))];
  const judged = requests.map((one) => ({ name: one.metadata.name, doubt: doubtOf(one, scene) }));
  const sound = judged.filter(({ doubt }) => !doubt).map(({ name }) => name);
  const doubts = judged.flatMap(({ name, doubt }) => (doubt ? `${name} (${doubt})` : []));
  return {
    summary: `The kubelet on ${some(nodes)} waits for a certificate: nobody has approved ${counted(requests.length, "certificate signing request")}.`,
    chain: [
      "a kubelet needs a client certificate to report, and a serving one for logs and exec",
      "its request is Pending",
    ],
    evidence: [
      `${first.metadata.name} was made by ${specOf<RequestSpec>(first).username} for ${requestedNode(first)}. Check each request before you approve it: ${kubectl("describe", first)}`,
      ...(doubts.length > 0 ? [`The fix leaves out ${some(doubts)}.`] : []),
    ],
    fix: command("kubectl", "certificate", "approve", ...(sound.length > 0 ? sound : ["CHECKED-REQUEST"])),
  };
}

export const certificateRequests: Cause = (scene) =>
  scene.all(CERTIFICATE_REQUESTS).flatMap((request) => {
    const [name, kind] = [requestedNode(request), kindOfRequest(request)];
    if (!name || !kind || conditionsOf(request).length > 0) return [];
    const node = scene.find(NODES, undefined, name);
    // Without a serving certificate a node is still Ready: only logs and exec fail.
    const holdsNode = node && kind === "client" && !scene.isReady(node) && !doubtOf(request, scene);
    return {
      cause: "pending-certificate-requests",
      key: "",
      subjects: holdsNode ? [node, request] : [request],
      root: true,
      clusterWide: true,
      tell(subjects) {
        const requests = subjects.filter((subject) => subject.kind !== "Node");
        return story(request, requests, scene);
      },
    };
  });
