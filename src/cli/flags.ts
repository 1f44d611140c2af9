import { InvalidInput } from "../errors.ts";

/** The flags that every command takes. */
export interface Flags {
  inventory?: string;
  set?: string[];
  limit?: string;
  kubeconfig?: string;
  context?: string;
  stateDir?: string;
  output: string;
}

/** Gets the command's arguments and flags, and a signal for Ctrl-C. Returns the exit code. */
export type Handler<Own = unknown> = (
  args: (string | undefined)[],
  flags: Flags & Own,
  signal: AbortSignal,
) => Promise<number>;

/** The common flags, as the library takes them. */
export function optionsOf({ inventory, set = [], limit, kubeconfig, context, stateDir }: Flags) {
  const pairs = set.map((pair, index): [string, string] => {
    const at = pair.indexOf("=");
    // Not quoted, since it may be a secret.
    if (at < 1) throw new InvalidInput(`--set number ${index + 1} is not of the form key=value`);
    return [pair.slice(0, at).trim(), pair.slice(at + 1)];
  });
  return { inventory, limit, kubeconfig, context, stateDir, set: Object.fromEntries(pairs) };
}
