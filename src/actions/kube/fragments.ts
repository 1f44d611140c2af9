import { isDeepStrictEqual as isEqual } from "node:util";
import { isRecord } from "../../source/values.ts";

type Fields = Record<string, unknown>;

const keysOf = (...maps: Fields[]) => [...new Set(maps.flatMap(Object.keys))];

/** The merge patch that turns one into the other. */
export function mergePatch(from: Fields, to: Fields): Fields {
  const changed = keysOf(from, to).filter((key) => !isEqual(from[key], to[key]));
  return Object.fromEntries(
    changed.map((key) => {
      const [old, value] = [from[key], to[key]];
      return [key, isRecord(old) && isRecord(value) ? mergePatch(old, value) : (value ?? null)];
    }),
  );
}

const nameOf = (item: unknown) => (isRecord(item) ? item.name : undefined);

function putBackItems(live: unknown[], before: unknown[], after: unknown[]): unknown[] {
  const isNamed = (list: unknown[]) => new Set(list.map(nameOf).filter(Boolean)).size === list.length;
  const same = [live, before, after].every(isNamed) ? (a: unknown, b: unknown) => nameOf(a) === nameOf(b) : isEqual;
  const twin = (list: unknown[], item: unknown) => list.find((other) => same(other, item));
  const kept = live.flatMap((item) => {
    const [old, patched] = [twin(before, item), twin(after, item)];
    if (patched === undefined) return [item];
    return old === undefined ? [] : [putBack(item, old, patched)];
  });
  return [...kept, ...before.filter((item) => twin(after, item) === undefined && twin(live, item) === undefined)];
}

/** Takes one change, from `before` to `after`, out of a live value, and keeps what others have changed since. */
export function putBack(live: unknown, before: unknown, after: unknown): unknown {
  if (isEqual(before ?? null, after ?? null)) return live;
  const [oldMap, oldList] = [before ?? {}, before ?? []];
  if (isRecord(live) && isRecord(after) && isRecord(oldMap)) {
    const entries = keysOf(live, oldMap, after).map((key) => [key, putBack(live[key], oldMap[key], after[key])]);
    const kept = entries.filter(([, value]) => value !== undefined);
    return before == null && kept.length === 0 ? undefined : Object.fromEntries(kept);
  }
  const newList = after ?? [];
  if (Array.isArray(live) && Array.isArray(oldList) && Array.isArray(newList)) {
    if (!isEqual(live, newList) && !isEqual(live, oldList)) return putBackItems(live, oldList, newList);
  }
  return before ?? undefined;
}
