import { StepFailed } from "../errors.ts";
import type { CommandResult, HostReader } from "../host/types.ts";

/** Shell: `section KIND NAME` starts a part of a probe's output. */
export const SECTION = `section() { printf '\\n@@keelhaul %s %s\\n' "$1" "\${2:-}"; }`;

export interface Section {
  kind: string;
  name: string;
  text: string;
}

export function parseSections(output: string): Section[] {
  return output
    .split(/^@@keelhaul /m)
    .slice(1)
    .map((part) => {
      const [, kind = "", name = "", text = ""] = /^(\S+) (.*)\n?([^]*)/.exec(part) ?? [];
      return { kind, name, text };
    });
}

/** The output of a command that had to succeed. */
export function outputOf({ exit, stdout, stderr }: CommandResult, { host }: HostReader, doing: string): string {
  if (exit === 0) return stdout;
  // kubeadm ends every error with a line about its own verbosity.
  const output = stderr.replace(/^To see the stack trace.*/m, "").trim();
  const cause = output.split("\n").at(-1) || `exit ${exit}`;
  throw new StepFailed(`cannot ${doing} on ${host.name}: ${cause}`, { reason: "command", exit, output });
}
