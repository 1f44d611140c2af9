/** Names that an expression may use. Asking about one is cheap; they are listed only to suggest one. */
export interface KnownNames {
  has(name: string): boolean;
  keys(): Iterable<string>;
}

/** The ids given along a run of steps, on top of those given before it began. */
export class StepIds implements KnownNames {
  /** In the order in which they were given. */
  readonly own: string[] = [];
  private readonly given = new Set<string>();
  private readonly outer?: StepIds;

  constructor(outer?: StepIds) {
    this.outer = outer;
  }

  add(id: string): void {
    if (this.has(id)) return;
    this.given.add(id);
    this.own.push(id);
  }

  has(id: string): boolean {
    return this.given.has(id) || (this.outer?.has(id) ?? false);
  }

  keys(): string[] {
    return [...(this.outer?.keys() ?? []), ...this.own];
  }
}

/**
 * Gives all that some tasks need, near or far. `needs` lists each task after those that it needs.
 * The paths are kept as bits, since a long chain has millions of such pairs.
 */
export function ancestry(needs: Map<string, string[]>): (tasks: string[]) => KnownNames {
  const places = new Map([...needs.keys()].map((name, place) => [name, BigInt(place)]));
  const paths = new Map<string, bigint>();
  const bitOf = (name: string) => 1n << (places.get(name) ?? -1n);
  const behind = (tasks: string[]) => tasks.reduce((bits, name) => bits | (paths.get(name) ?? 0n), 0n);
  for (const [name, direct] of needs) {
    paths.set(name, behind(direct) | direct.reduce((bits, needed) => bits | bitOf(needed), 0n));
  }
  return (tasks) => {
    const bits = behind(tasks);
    const has = (name: string) => (bits & bitOf(name)) !== 0n;
    return { has, keys: () => [...needs.keys()].filter(has) };
  };
}
