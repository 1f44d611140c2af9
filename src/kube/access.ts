import { Cached, scoped } from "../async.ts";
import { messageOf, Refused } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { normalizeText } from "../source/text.ts";
import { authoritiesOf, keyHashes, sha256 } from "./authority.ts";
import { ApiError } from "./errors.ts";
import { formatProfile, loadProfile, type Profile, selectProfile, textField } from "./kubeconfig.ts";
import type { ClusterOptions } from "./types.ts";

/** kubeadm's, OpenShift 3's and OpenShift 4's. */
const ADMIN_KUBECONFIGS = [
  "/etc/kubernetes/admin.conf",
  "/etc/origin/master/admin.kubeconfig",
  "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs/lb-ext.kubeconfig",
];
const KUBEADM_CA = "/etc/kubernetes/pki/ca.crt";
const SECRET_FIELDS = ["client-key-data", "token", "password"];

export interface Access {
  profile: Profile;
  identity: string;
  /** Its server address is then as a host sees it. */
  fromHost: boolean;
}

const pick = (fields: Record<string, unknown>, ...keys: string[]) =>
  Object.fromEntries(keys.map((key) => [key, fields[key]]));

/** Only embedded values count: a host's file must not name a program or a path on this machine. */
async function adminProfile(shell: HostReader, signal: AbortSignal): Promise<Profile | undefined> {
  for (const path of ADMIN_KUBECONFIGS) {
    const bytes = await shell.read(path, signal);
    if (!bytes?.length) continue;
    const { context, cluster, user } = selectProfile([{ file: path, text: normalizeText(bytes, path) }]);
    return {
      context,
      cluster: { server: cluster.server, ...pick(cluster, "certificate-authority-data", "tls-server-name") },
      user: pick(user, "client-certificate-data", "client-key-data", "token"),
    };
  }
  return undefined;
}

async function hostAuthorities(shell: HostReader, signal: AbortSignal): Promise<string[] | undefined> {
  const profile = await adminProfile(shell, signal);
  if (profile) return authoritiesOf(profile);
  const certificate = await shell.read(KUBEADM_CA, signal);
  return certificate && keyHashes(certificate.toString(), shell.host.name);
}

/** Asks all hosts at once, and takes the first good answer, or else any answer. */
function firstAnswer<T>(
  shells: HostReader[],
  ask: (shell: HostReader, signal: AbortSignal) => Promise<T | undefined>,
  isGood: (answer: T) => boolean,
  signal: AbortSignal,
): Promise<T> {
  return scoped(signal, async (asking) => {
    const answers: T[] = [];
    const faults: string[] = [];
    const attempts = shells.map(async (shell) => {
      const answer = await ask(shell, asking).catch((error: unknown) => {
        faults.push(`${shell.host.name}: ${messageOf(error)}`);
        return undefined;
      });
      if (answer !== undefined) answers.push(answer);
      if (answer === undefined || !isGood(answer)) throw new Error("no good answer");
      return answer;
    });
    const answer = await Promise.any(attempts).catch(() => answers[0]);
    if (answer !== undefined) return answer;
    const none = `no control-plane host has ${ADMIN_KUBECONFIGS[0]}`;
    const message = faults.length > 0 ? `cannot read the cluster's credentials: ${faults.join("; ")}` : undefined;
    throw new ApiError(message ?? `there is no cluster yet: ${none}`, { heals: true });
  });
}

/** Decides which cluster this is and who we are in it. */
export class AccessSource {
  readonly #options: ClusterOptions;
  readonly #signal: AbortSignal;
  readonly #access = new Cached(() => this.#load());
  #rejected?: string;
  /** Kept once known, so that `kubectl config use-context` in another terminal cannot move a run. */
  #context?: string;

  constructor(options: ClusterOptions, signal: AbortSignal) {
    this.#options = options;
    this.#signal = signal;
    this.#context = options.context;
  }

  get(): Promise<Access> {
    return this.#access.get();
  }

  /** The next `get` reads again, and prefers a host with other credentials than these. */
  reject(access: Access): void {
    this.#rejected = formatProfile(access.profile);
    this.#access.forget(access);
  }

  async #load(): Promise<Access> {
    const { controlPlanes, kubeconfig, context } = this.#options;
    const fromHost = controlPlanes.length > 0 && !kubeconfig && !context;
    const isNew = (profile: Profile) => formatProfile(profile) !== this.#rejected;
    const profile = fromHost
      ? await firstAnswer(controlPlanes, adminProfile, isNew, this.#signal)
      : loadProfile(kubeconfig, this.#context);
    this.#context = profile.context;
    for (const key of SECRET_FIELDS) {
      const value = textField(profile.user, key);
      if (value) this.#options.secret(value);
    }
    const authorities = fromHost || controlPlanes.length === 0 ? authoritiesOf(profile) : await this.#match(profile);
    return { profile, fromHost, identity: authorities[0] ?? sha256(profile.cluster.server) };
  }

  /** Gives the hosts' authorities, if the user's kubeconfig trusts one of them. */
  async #match(profile: Profile): Promise<string[]> {
    const trusted = authoritiesOf(profile);
    const theirs = await firstAnswer(this.#options.controlPlanes, hostAuthorities, () => true, this.#signal);
    if (theirs.some((hash) => trusted.includes(hash))) return theirs;
    const why = trusted.length > 0 ? "its certificate authority differs" : "it names no certificate authority";
    throw new Refused(
      `the kubeconfig's context "${profile.context}" is not for the inventory's cluster: ${why}. ` +
        "Leave out --kubeconfig and --context to use the credentials on the control-plane hosts.",
    );
  }
}
