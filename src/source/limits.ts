const MIB = 1024 * 1024;

/** Past one of these, input is refused. docs/limits.md states them. */
export const limits = {
  /** Any one file. JSON dumps of large clusters are the biggest, and a string in Node ends at 512 MiB. */
  fileBytes: 500 * MIB,
  /** A YAML or INI file, which takes far more memory to parse than JSON. */
  sourceBytes: 32 * MIB,
  /** Levels of maps and lists, or of groups in an inventory. */
  nesting: 200,
  /** Values that the aliases of one file expand to. A text counts once for every 64 characters. */
  aliasValues: 1_000_000,
  /** Hosts from one name with ranges, and in one inventory. */
  hosts: 100_000,
  /** Hosts in an inventory, counted once for each group that holds them. */
  memberships: 2_000_000,
  /** Characters in a host's name, ranges included. */
  hostNameLength: 1024,
  /** How long one wildcard or regular expression may take to match an inventory's names. */
  patternMs: 2000,
  /** Steps in a workflow, with those of the workflows that it uses. */
  graphSteps: 10_000,
  /** What is kept of each output stream of a command. */
  keptOutputBytes: 16 * MIB,
} as const;

export function describeBytes(bytes: number): string {
  return `${Math.ceil(bytes / MIB)} MiB`;
}
