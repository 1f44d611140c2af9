/**
 * Orders names so that each comes after those it needs, otherwise keeping their order.
 * Each cycle is reported as its path, and then treated as cut.
 */
export function inDependencyOrder(needs: Map<string, string[]>, onCycle: (path: string[]) => void): string[] {
  const ordered = new Set<string>();
  const open = new Set<string>();
  for (const root of needs.keys()) {
    // A stack of its own, since a chain of tasks may be longer than the call stack is deep.
    const trail = ordered.has(root) ? [] : [{ name: root, next: 0 }];
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      open.add(top.name);
      const needed = needs.get(top.name)?.[top.next++];
      if (needed === undefined) {
        open.delete(top.name);
        ordered.add(top.name);
        trail.pop();
      } else if (open.has(needed)) {
        const names = trail.map(({ name }) => name);
        onCycle([...names.slice(names.indexOf(needed)), needed]);
      } else if (needs.has(needed) && !ordered.has(needed)) trail.push({ name: needed, next: 0 });
    }
  }
  return [...ordered];
}
