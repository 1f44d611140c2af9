import { execFile } from "node:child_process";
import { chmod } from "node:fs/promises";
import { promisify } from "node:util";
import type { Action } from "../action.ts";
import { letValues } from "../actions/flow/let.ts";
import { download } from "../actions/host/download.ts";
import { InvalidInput } from "../errors.ts";
import type { Artifact } from "../net/checksums.ts";
import { isRecord } from "../source/values.ts";
import { type LoadOptions, load } from "./job.ts";
import { plan } from "./plan.ts";

export interface Needs {
  artifacts: Artifact[];
  /** One that ends in a colon has the tag that kubeadm chooses. */
  images: string[];
  version: string;
}

/** Stands in for an action in an offline plan, and hears each input. */
function listening<Input, Data>(action: Action<Input, Data>, hear: (input: Input) => void): Action {
  const listener: Action<Input, Data> = {
    ...action,
    describe: (input) => ({ ...action.describe(input), offline: true }),
    async inspect(input, context) {
      hear(input);
      return action.describe(input).offline ? action.inspect(input, context) : { state: "right" };
    },
  };
  return listener as Action;
}

/** What `install` would download and pull for this inventory, taken from the workflow itself. It contacts nothing. */
export async function needsOfInstall(options: Omit<LoadOptions, "workflow">, arches: string[]): Promise<Needs> {
  const artifacts = new Map<string, Artifact>();
  let images: string[] = [];
  const actions = [
    listening(download, ({ download: artifact }) => artifacts.set(artifact.url, artifact)),
    listening(letValues, ({ let: values }) => {
      if (isRecord(values.images)) images = Object.values(values.images).flat().map(String).filter(Boolean);
    }),
  ];
  const job = await load({ ...options, workflow: "install", actions });
  for (const arch of arches) {
    const { blockers } = await plan(job, { offline: true, assumedFacts: { arch } });
    if (blockers.length > 0) throw new InvalidInput(blockers.map((message) => ({ message })));
  }
  if (artifacts.size === 0) throw new InvalidInput("the inventory has no host in control_plane or workers");
  return { artifacts: [...artifacts.values()], images, version: String(job.params.kubernetes_version) };
}

/** Fills in the tags that only kubeadm knows, by asking a verified copy that runs on this machine. */
export async function withKubeadmTags({ images, version }: Needs, kubeadm: string): Promise<string[]> {
  await chmod(kubeadm, 0o700);
  const { stdout } = await promisify(execFile)(kubeadm, [
    "config",
    "images",
    "list",
    `--kubernetes-version=${version}`,
  ]);
  const tags = new Map([...stdout.matchAll(/(\/[^/:]+:)(\S+)$/gm)].map(([, name, tag]) => [name, tag]));
  return images.map((image) => image + (tags.get(image.slice(image.lastIndexOf("/"))) ?? ""));
}
