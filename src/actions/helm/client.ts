import { existsSync } from "node:fs";
import { z } from "zod";
import type { ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { endOfOutput } from "../../host/shell.ts";
import type { Command, CommandResult } from "../../host/types.ts";
import { type Host, selectHosts } from "../../inventory/index.ts";
import type { KubeObject } from "../../kube/object.ts";
import { parseManifests } from "../../source/manifests.ts";
import { registerSecrets } from "../kube/secrets.ts";

const word = z.string().regex(/^[^-]/, "expected a value that does not start with -");
const NO_LOGIN = "a login in the URL would show in `ps`: use `helm repo add` or `helm registry login`";
const address = word.refine((value) => !/^\w+:\/\/[^/]*@/.test(value), NO_LOGIN);

export const releaseSpec = z.strictObject({
  release: word.describe("The release's name"),
  chart: address.describe("A folder or archive beside the workflow, a name in `repo`, or an oci:// address"),
  namespace: word.describe("Made if it is missing"),
  repo: address.optional(),
  version: word.optional(),
  values: z.record(z.string(), z.unknown()).optional(),
  wait: z.boolean().optional().describe("false: do not wait for the release's objects to be ready"),
});
export type ReleaseSpec = z.infer<typeof releaseSpec>;

export interface Release {
  version: string;
  values: unknown;
  objects: KubeObject[];
}

export interface Installed extends Release {
  revision: number;
  status: string;
}

/** Given no values, helm would otherwise keep the last release's. */
const UPGRADE = "upgrade --install --reset-values";
/** With these in the user's shell, helm would pass over the kubeconfig of this run. */
const OTHER_CLUSTER = [
  "CONTEXT",
  "APISERVER",
  "TOKEN",
  "CAFILE",
  "ASUSER",
  "ASGROUPS",
  "INSECURE_SKIP_TLS_VERIFY",
  "TLS_SERVER_NAME",
]
  .map((name) => `HELM_KUBE${name}`)
  .join(" ");
const CHART = '"$RELEASE" "$CHART" ${REPO:+--repo "$REPO"} ${VERSION:+--version "$VERSION"} --values -';

/** The helm binary on this machine, for one release. Values reach it on standard input. */
export class Helm {
  readonly here: Host;
  private readonly spec: ReleaseSpec;
  private readonly context: ReadContext;

  constructor(spec: ReleaseSpec, context: ReadContext) {
    this.spec = spec;
    this.context = context;
    this.here = selectHosts(context.inventory, "localhost")[0] as Host;
  }

  /** Its notes may hold passwords, so they are dropped. */
  upgradeCommand(): Command {
    const seconds = Math.max(1, Math.floor((this.context.deadline - Date.now()) / 1000) - 5);
    return this.command(`${UPGRADE} --create-namespace --timeout ${seconds}s ${CHART} >/dev/null`);
  }

  async installed(): Promise<Installed | undefined> {
    const metadata = await this.probe('get metadata "$RELEASE" -o json');
    if (metadata.exit !== 0 && metadata.stderr.includes("release: not found")) return undefined;
    const { version, revision, status } = JSON.parse(this.output(metadata)) as Installed;
    const [values, manifest] = await Promise.all([
      this.probe('get values "$RELEASE" -o json'),
      this.probe('get manifest "$RELEASE"'),
    ]);
    const objects = this.objects(this.output(manifest));
    return { version, revision, status, values: JSON.parse(this.output(values)) ?? {}, objects };
  }

  /** What a first install would make. It needs no cluster, so the chart's own CRDs need not be there yet. */
  async template(serverVersion: string): Promise<KubeObject[]> {
    const result = await this.probe(
      `template --include-crds --no-hooks --kube-version "$KUBE" ${CHART}`,
      serverVersion,
    );
    return this.objects(this.output(result));
  }

  async dryRun(): Promise<Release> {
    const result = await this.probe(`${UPGRADE} --dry-run=server -o json ${CHART}`);
    const { chart, config, manifest } = JSON.parse(this.output(result)) as {
      chart: { metadata: { version: string } };
      config?: unknown;
      manifest?: string;
    };
    return { version: chart.metadata.version, values: config ?? {}, objects: this.objects(manifest ?? "") };
  }

  output(result: CommandResult): string {
    if (result.exit === 0) return result.stdout;
    if (result.exit === 127) throw new StepFailed("the `helm` action needs the helm program on this machine's PATH");
    const reason = result.stderr.includes("cluster unreachable") ? "unreachable" : "command";
    const output = endOfOutput({ ...result, stdout: "" });
    throw new StepFailed(`helm failed on release ${this.spec.release}`, { reason, exit: result.exit, output });
  }

  private command(words: string, kube = ""): Command {
    const { release, chart, namespace, repo = "", version = "", values = {} } = this.spec;
    const local = this.context.pathOf(chart);
    const source = !repo && existsSync(local) ? local : chart;
    return {
      script: `unset ${OTHER_CLUSTER}\nhelm --namespace "$NAMESPACE" ${words}`,
      env: { RELEASE: release, CHART: source, NAMESPACE: namespace, REPO: repo, VERSION: version, KUBE: kube },
      stdin: JSON.stringify(values),
      signal: this.context.signal,
    };
  }

  private probe(words: string, kube?: string): Promise<CommandResult> {
    return this.context.shellOn(this.here).probe(this.command(words, kube));
  }

  private objects(manifest: string): KubeObject[] {
    return registerSecrets(parseManifests(manifest, `the release ${this.spec.release}`), this.context);
  }
}
