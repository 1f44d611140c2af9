import { until } from "../../support/processes.ts";
import { kubectl, kubectlJson, tryKubectl } from "../clients.ts";
import { applyAll, deletePods, httpsServer } from "./backends.ts";

export const WEBHOOK = { namespace: "policy", name: "policy-webhook", hook: "pods.policy.example.test" };

const ALLOW = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"%[req.body,json_query($.request.uid)]","allowed":true}}`;

/** A fail-closed webhook on every pod, its own backend's included, whose backend has no pod. */
export async function webhookDeadlock() {
  const { namespace, name, hook } = WEBHOOK;
  const rules = [`http-request return status 200 content-type application/json lf-string '${ALLOW}'`];
  const { objects, caBundle } = await httpsServer({ namespace, name, rules });
  await kubectl("delete", "validatingwebhookconfiguration", name, "--ignore-not-found");
  await applyAll(objects);
  await kubectl("rollout", "status", "deployment", name, "-n", namespace, "--timeout=120s");
  const webhook = {
    name: hook,
    clientConfig: { service: { namespace, name }, caBundle },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    failurePolicy: "Fail",
    sideEffects: "None",
    timeoutSeconds: 2,
    admissionReviewVersions: ["v1"],
  };
  // Scaled down first, since a replacement could slip through before the old pod has stopped answering.
  await kubectl("scale", "deployment", name, "-n", namespace, "--replicas=0");
  await applyAll([
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name },
      webhooks: [webhook],
    },
  ]);
  await deletePods(WEBHOOK);
  const tryPod = () => tryKubectl("run", "probe", "--image=none", "--dry-run=server");
  await until("the webhook to fail", async () => (await tryPod()).stderr.includes(hook), 30_000, 300);
  await kubectl("scale", "deployment", name, "-n", namespace, "--replicas=1");
  const isRefused = async () =>
    (await kubectlJson("get", "replicasets", "-n", namespace)).items.some(({ status }) =>
      status.conditions?.some(({ message }) => message?.includes("failed calling webhook")),
    );
  await until("the webhook to refuse its own backend", isRefused, 30_000, 300);
}
