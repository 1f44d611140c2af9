import type { Action } from "../action.ts";
import { backupActions } from "./backup/index.ts";
import { controlPlaneActions } from "./control-plane/index.ts";
import { flowActions } from "./flow/index.ts";
import { helm } from "./helm/helm.ts";
import { hostActions } from "./host/index.ts";
import { installActions } from "./install/index.ts";
import { kubeActions } from "./kube/index.ts";
import { lifecycleActions } from "./lifecycle/index.ts";
import { openshiftActions } from "./openshift/index.ts";
import { teardownActions } from "./teardown/index.ts";

export const builtInActions: Action[] = [
  ...flowActions,
  ...hostActions,
  ...kubeActions,
  helm,
  ...controlPlaneActions,
  ...backupActions,
  ...teardownActions,
  ...installActions,
  ...lifecycleActions,
  ...openshiftActions,
];
