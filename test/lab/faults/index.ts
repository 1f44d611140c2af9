import { HOSTS } from "../layout.ts";
import { powerCycle } from "../power.ts";
import { ssh } from "../ssh.ts";
import { apiserviceDeadlock } from "./apiservice-deadlock.ts";
import { etcdNospace } from "./etcd-nospace.ts";
import { expiredCerts } from "./expired-certs.ts";
import { webhookDeadlock } from "./webhook-deadlock.ts";

export {
  apiServiceName,
  cureDeadlockByHand,
  DEADLOCK_MESSAGE,
  untilAvailable,
  untilBackOff,
} from "./apiservice-deadlock.ts";
export { askEtcd } from "./etcd-nospace.ts";
export { WEBHOOK } from "./webhook-deadlock.ts";
export { apiserviceDeadlock, etcdNospace, expiredCerts, webhookDeadlock };

/** The kubelet was never enabled, which shows only after a power cut. */
export async function kubeletDisabled({ hosts = HOSTS } = {}) {
  await Promise.all(hosts.map((host) => ssh(host, "systemctl disable -q kubelet")));
  await powerCycle(...hosts);
}

/** Each returns once its fault has set in. */
export const FAULTS = {
  "apiservice-deadlock": apiserviceDeadlock,
  "webhook-deadlock": webhookDeadlock,
  "expired-certs": expiredCerts,
  "kubelet-disabled": kubeletDisabled,
  "etcd-nospace": etcdNospace,
};
