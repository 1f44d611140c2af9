import { randomUUID } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { z } from "zod";
import type { LockOptions } from "./types.ts";

/** A claim that has not been renewed for this long is dead. */
export const EXPIRY = 10_000;
export const HEARTBEAT = 1500;

const text = z.string().catch("unknown");
const claimSchema = z.object({
  run: text,
  workflow: text,
  user: text,
  machine: text,
  since: text,
  /** One for each process, so a resume does not pass for the run that it resumes. */
  token: text,
  pid: z.number().int().positive().optional().catch(undefined),
  /** Where `pid` has its meaning. */
  scope: z.string().optional().catch(undefined),
});

/** Who holds the lock, or wants it. */
export type Claim = z.infer<typeof claimSchema>;

function processScope(): string | undefined {
  try {
    return `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    return undefined;
  }
}

export function newClaim(holder: LockOptions["holder"]): Claim {
  return { ...holder, since: new Date().toISOString(), token: randomUUID(), pid: process.pid, scope: processScope() };
}

/** A damaged claim has no known holder, and expires like any other. */
export function parseClaim(json: string | undefined): Claim {
  try {
    return claimSchema.parse(JSON.parse(json ?? ""));
  } catch {
    return claimSchema.parse({});
  }
}

/** Known at once only of a process on this machine. */
export function hasExited(claim: Claim, own: Claim): boolean {
  if (!claim.pid || !claim.scope || claim.scope !== own.scope) return false;
  try {
    process.kill(claim.pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

export const describeClaim = ({ run, workflow, user, machine, since }: Claim): string =>
  `run ${run} (${workflow}), started by ${user} on ${machine} at ${since}`;
