import { hash, randomBytes, scryptSync } from "node:crypto";
import { existsSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, relative, resolve } from "node:path";
import { z } from "zod";
import type { Invocation } from "../engine/events.ts";
import type { Commitment } from "../engine/plan-builder.ts";
import type { Plan } from "../engine/plan-types.ts";
import { InvalidInput, messageOf, Refused } from "../errors.ts";
import { toAnsibleList } from "../inventory/index.ts";
import { parseRecord } from "../journal/file.ts";
import { readText } from "../source/text.ts";
import { portablePath } from "../workflow/sources.ts";
import type { Job } from "./job.ts";
import type { Preview } from "./plan.ts";

const PLAN_FORMAT = 1;
const MOST_DIFFERENCES = 20;

/** Digests, by the name that a refusal uses. */
type Digests = Record<string, string>;

export interface SavedPlan {
  keelhaul: "plan";
  format: number;
  /** Where the file was written, so that paths beside it can be found again after a move. */
  folder: string;
  invocation: Invocation;
  salt: string;
  inputs: Digests;
  commitments: Commitment[];
  plan: Plan;
}

const shape = z.object({
  folder: z.string(),
  invocation: z.object({ workflow: z.string(), params: z.object(), secretParams: z.array(z.string()) }),
  salt: z.string(),
  inputs: z.record(z.string(), z.string()),
  commitments: z.array(z.object({ key: z.string() })),
  plan: z.object({ lines: z.array(z.unknown()) }),
});

const digest = (value: unknown) => hash("sha256", JSON.stringify(value) ?? "").slice(0, 32);

/** A plan file is passed around, so what is made from a secret gets a hash too slow for guessing. */
const slowDigest = (value: unknown, salt: string) => scryptSync(JSON.stringify(value) ?? "", salt, 16).toString("hex");

function inputsOf(job: Job, { commitments }: Preview, salt: string, folder: string): Digests {
  const inputs: Digests = {};
  const home = dirname(job.workflow.file);
  for (const [path, text] of job.loader.library.sources.texts) {
    const portable = portablePath(path);
    const name = portable === path ? relative(portablePath(home) === home ? home : folder, path) : portable;
    inputs[`the file ${name}`] = /\bSecret\b/.test(text) ? slowDigest(text, salt) : digest(text);
  }
  const { _meta: meta, ...groups } = toAnsibleList(job.inventory) as { _meta?: { hostvars?: object } };
  inputs["the inventory's groups"] = digest(groups);
  for (const [host, vars] of Object.entries(meta?.hostvars ?? {}))
    inputs[`the inventory's host ${host}`] = digest(vars);
  for (const [name, value] of Object.entries(job.params)) {
    const text = JSON.stringify(value).replaceAll(`${folder}/`, "");
    inputs[`the parameter ${name}`] = job.secrets.hide(text) === text ? digest(text) : slowDigest(text, salt);
  }
  inputs["--limit"] = digest(job.limit && [...job.limit]);
  const secretBases = commitments.filter(({ hidden }) => hidden).map(({ key, basis }) => `${key} ${basis}`);
  if (secretBases.length > 0) inputs["a file or object that holds a secret"] = slowDigest(secretBases.sort(), salt);
  return inputs;
}

export function savePlan(file: string, job: Job, preview: Preview): void {
  const folder = dirname(resolve(file));
  const salt = randomBytes(16).toString("hex");
  const { secrets } = job;
  const saved: SavedPlan = {
    keelhaul: "plan",
    format: PLAN_FORMAT,
    folder,
    invocation: { ...job.invocation, params: secrets.hideIn(job.invocation.params) },
    salt,
    inputs: inputsOf(job, preview, salt, folder),
    commitments: preview.commitments.map(({ basis, title, ...rest }) => ({
      ...rest,
      title: secrets.hide(title),
      basis: rest.hidden ? undefined : basis,
    })),
    plan: preview.plan,
  };
  try {
    writeFileSync(`${file}.new`, `${JSON.stringify(saved, null, 1)}\n`, { mode: 0o600 });
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw new InvalidInput({ message: `cannot be written: ${messageOf(error)}`, at: { file } });
  }
}

/** Undefined if this is no saved plan. Its paths are those beside the file, where it has moved with them. */
export function readSavedPlan(file: string): SavedPlan | undefined {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const text = readText(file);
  if (!/^\s*\{/.test(text) || !/"keelhaul"\s*:\s*"plan"/.test(text)) return undefined;
  const saved = parseRecord(text) as SavedPlan | undefined;
  if (saved && saved.format !== PLAN_FORMAT) {
    const message = `this plan has format ${JSON.stringify(saved.format)}, and this keelhaul reads format ${PLAN_FORMAT}`;
    throw new InvalidInput({ message, at: { file } });
  }
  if (!saved || !shape.safeParse(saved).success)
    throw new InvalidInput({ message: "this saved plan is damaged", at: { file } });
  const folder = dirname(resolve(file));
  const moved = <T>(path: T): T | string => {
    if (typeof path !== "string" || !isAbsolute(path)) return path;
    const beside = resolve(folder, relative(saved.folder, path));
    return existsSync(beside) ? beside : path;
  };
  const { workflow, inventory, kubeconfig } = saved.invocation;
  const paths = { workflow: moved(workflow), inventory: moved(inventory), kubeconfig: moved(kubeconfig) };
  const wasMoved = paths.workflow !== workflow || paths.inventory !== inventory;
  return { ...saved, folder: wasMoved ? folder : saved.folder, invocation: { ...saved.invocation, ...paths } };
}

/** Throws Refused, naming each difference. An offline plan saw no host or cluster, so it holds a run only to its inputs. */
export function checkSavedPlan(saved: SavedPlan, job: Job, now: Preview): void {
  const inputs = inputsOf(job, now, saved.salt, saved.folder);
  const { offline, cluster } = saved.plan;
  const names = Object.keys(offline ? saved.inputs : { ...saved.inputs, ...inputs });
  const differences = names.filter((name) => inputs[name] !== saved.inputs[name]).map((name) => `${name} has changed`);
  if (!offline && cluster !== now.plan.cluster) {
    differences.push(`the cluster's CA was ${cluster ?? "not there"}, and is ${now.plan.cluster ?? "not to be found"}`);
  }
  if (!offline) differences.push(...driftOf(saved.commitments, now.commitments).map((text) => job.secrets.hide(text)));
  if (differences.length === 0) return;
  const more = differences.length - MOST_DIFFERENCES;
  const lines = [...differences.slice(0, MOST_DIFFERENCES), ...(more > 0 ? [`and ${more} more`] : [])];
  throw new Refused(
    `This plan of ${basename(saved.plan.workflow)} no longer holds; make a new one.\n  ${lines.join("\n  ")}`,
  );
}

function driftOf(then: Commitment[], now: Commitment[]): string[] {
  const before = new Map(then.map((each) => [each.key, each]));
  const isOpen = (each?: Commitment) => each?.state === "deferred" || each?.state === "unknown";
  const underOpen = (key: string): boolean =>
    key !== "" && (isOpen(before.get(key)) || underOpen(key.slice(0, Math.max(key.lastIndexOf("/"), 0))));
  const say = ({ host, title }: Commitment, what: string) => `${host ? `${host}: ` : ""}${title}: ${what}`;
  const keysNow = new Set(now.map(({ key }) => key));
  const dropped = then.filter(({ key, state }) => state === "change" && !keysNow.has(key));
  return [
    ...dropped.map((each) => say(each, "the plan had this change, and it would now be left out")),
    ...now.flatMap((each) => {
      const was = before.get(each.key);
      if (was?.basis && each.basis && was.basis !== each.basis) return say(each, "what it would overwrite has changed");
      if (underOpen(each.key) || was?.state === each.state || (!was && each.state === "right")) return [];
      if (isOpen(each)) return say(each, "it cannot be read now");
      return say(each, was?.state === "change" ? "what it would overwrite has changed" : "the plan had no such change");
    }),
  ];
}
