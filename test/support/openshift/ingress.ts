import { isDeepStrictEqual } from "node:util";
import { condition, CONFIG, CONTROLLERS, ROUTERS } from "./client.ts";

const ROUTER = "ingresscontroller.operator.openshift.io/deployment-ingresscontroller";
const HASH = "ingresscontroller.operator.openshift.io/hash";
const ON_WORKERS = { "kubernetes.io/os": "linux", "node-role.kubernetes.io/worker": "" };

/** Plays the ingress operator. As in the real one, two routers of one generation never share a node. */
export function ingressOperator(api, container = { image: "router.example.test/router:1" } as object) {
  const settings = { deploys: true };

  const addController = (type = "NodePortService") =>
    api.create(CONTROLLERS, {
      apiVersion: "operator.openshift.io/v1",
      kind: "IngressController",
      metadata: { name: "default" },
      spec: { replicas: 2, endpointPublishingStrategy: { type } },
    });

  function deploymentFor({ metadata: { name }, spec: { replicas, nodePlacement } }) {
    const nodeSelector = nodePlacement?.nodeSelector?.matchLabels ?? ON_WORKERS;
    const labels = { [ROUTER]: name, [HASH]: String(JSON.stringify(nodePlacement ?? {}).length) };
    const apart = [{ topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: labels } }];
    const spec = {
      nodeSelector,
      tolerations: nodePlacement?.tolerations,
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
      terminationGracePeriodSeconds: 1,
      containers: [{ name: "router", ...container }],
    };
    const strategy = { rollingUpdate: { maxUnavailable: "50%", maxSurge: "25%" } };
    return {
      metadata: { name: `router-${name}` },
      spec: {
        replicas,
        strategy,
        selector: { matchLabels: { [ROUTER]: name } },
        template: { metadata: { labels }, spec },
      },
    };
  }

  async function sync(controller) {
    const { name, generation } = controller.metadata;
    const wanted = deploymentFor(controller);
    const path = `${ROUTERS}/router-${name}`;
    const router = (await api.get(path)) ?? (await api.create(ROUTERS, wanted));
    const essence = ({ spec }) => [spec.replicas, spec.template.metadata.labels];
    if (settings.deploys && !isDeepStrictEqual(essence(router), essence(wanted))) await api.send("PUT", path, wanted);
    const { availableReplicas = 0 } = router.status;
    const isAvailable = availableReplicas > 0;
    const isDegraded = availableReplicas < router.spec.replicas;
    const status = {
      observedGeneration: generation,
      availableReplicas,
      endpointPublishingStrategy: controller.spec.endpointPublishingStrategy,
      conditions: [condition("Admitted", true), condition("Available", isAvailable), condition("Degraded", isDegraded)],
    };
    await api.ensure(`${CONTROLLERS}/${name}/status`, controller, { status });
    const message = isAvailable ? "All is well" : `ingress "${name}" not available`;
    const conditions = [condition("Available", isAvailable, { message }), condition("Degraded", isDegraded)];
    const operator = `${CONFIG}/clusteroperators/ingress`;
    await api.ensure(`${operator}/status`, await api.get(operator), { status: { conditions } });
  }

  async function reconcile() {
    for (const controller of await api.list(CONTROLLERS)) await sync(controller);
  }

  return { settings, addController, reconcile };
}
