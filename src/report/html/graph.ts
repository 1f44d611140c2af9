import type { TaskNode } from "../../engine/events.ts";
import { ancestry } from "../../workflow/known-names.ts";
import { groupBy, shorten } from "../text.ts";
import { html, type Markup } from "./markup.ts";
import type { Tone } from "./parts.ts";

const HEIGHT = 38;
const ROW = 58;
const GAP = 14;
const NAME_LENGTH = 30;

export interface GraphNode extends TaskNode {
  caption: string;
  tone: Tone;
}

/** A task's box, or the place where an edge crosses a row on its way down. */
interface Slot {
  node?: GraphNode;
  from: Slot[];
  /** The tasks that the edge through this slot joins. */
  edge?: [string, string];
  row: number;
  width: number;
  x: number;
}

/** Each task after all that it needs. */
export function inDependencyOrder<Task extends TaskNode>(tasks: Task[]): Task[] {
  const waiting = new Map(tasks.map((task) => [task.name, task]));
  const visit = (name: string): Task[] => {
    const task = waiting.get(name);
    waiting.delete(name);
    return task ? [...task.needs.flatMap(visit), task] : [];
  };
  return tasks.flatMap(({ name }) => visit(name));
}

function slotsOf(nodes: GraphNode[]): Slot[] {
  const slots: Slot[] = [];
  const boxes = new Map<string, Slot>();
  const ordered = inDependencyOrder(nodes);
  const ancestorsOf = ancestry(new Map(ordered.map(({ name, needs }) => [name, needs])));
  for (const node of ordered) {
    const implied = ancestorsOf(node.needs);
    // An edge that a longer path implies would only clutter the picture.
    const parents = node.needs.filter((need) => !implied.has(need)).flatMap((need) => boxes.get(need) ?? []);
    const row = Math.max(-1, ...parents.map((parent) => parent.row)) + 1;
    const from = parents.map((parent) => {
      const edge: Slot["edge"] = [parent.node?.name ?? "", node.name];
      let last = parent;
      while (last.row < row - 1) slots.push((last = { from: [last], edge, row: last.row + 1, width: 0, x: 0 }));
      return last;
    });
    const width = Math.ceil(
      Math.max(90, shorten(node.name, NAME_LENGTH).length * 8.4 + 20, node.caption.length * 6.2 + 20),
    );
    const box = { node, from, row, width, x: 0 };
    boxes.set(node.name, box);
    slots.push(box);
  }
  return slots;
}

/** Centres each row, with every slot as near as may be to those above it. Returns the widest row's width. */
function arrange(slots: Slot[], rows: number): number {
  const pull = ({ from }: Slot) => from.reduce((sum, { x }) => sum + x / from.length, 0);
  let widest = 0;
  const byRow = groupBy(slots, ({ row }) => String(row));
  for (let row = 0; row < rows; row++) {
    const inRow = (byRow.get(String(row)) ?? []).sort((a, b) => pull(a) - pull(b));
    const width = inRow.reduce((sum, slot) => sum + slot.width + GAP, 0);
    let left = -width / 2;
    for (const slot of inRow) {
      slot.x = left + (slot.width + GAP) / 2;
      left += slot.width + GAP;
    }
    widest = Math.max(widest, width);
  }
  return widest;
}

/** The tasks from top to bottom. `critical` is a path through them, which is drawn heavier. */
export function graph(nodes: GraphNode[], critical: string[] = []): Markup {
  const slots = slotsOf(nodes);
  const rows = slots.reduce((most, { row }) => Math.max(most, row + 1), 1);
  const width = arrange(slots, rows);
  const height = rows * ROW - (ROW - HEIGHT) + 4;
  const edges = slots.flatMap((slot) =>
    slot.from.map((above) => {
      const ends = slot.edge ?? above.edge ?? [above.node?.name ?? "", slot.node?.name ?? ""];
      const heavy = ends.every((name) => critical.includes(name));
      const [top, bottom] = [above.row * ROW + HEIGHT, slot.row * ROW];
      const middle = (top + bottom) / 2;
      const path = `M${above.x} ${top}C${above.x} ${middle} ${slot.x} ${middle} ${slot.x} ${bottom}`;
      return html`<path class="${heavy && "critical"}" d="${path}${!slot.node && `v${HEIGHT}`}"/>`;
    }),
  );
  const boxes = slots.map(
    ({ node, x, row, width }) =>
      node &&
      html`<g class="${node.tone} ${critical.includes(node.name) && "critical"}" transform="translate(${x} ${row * ROW})">
        <title>${node.name}${node.needs.length > 0 && `, after ${node.needs.join(", ")}`}</title>
        <rect x="${-width / 2}" width="${width}" height="${HEIGHT}" rx="6"/>
        <text y="16">${shorten(node.name, NAME_LENGTH)}</text><text y="31">${node.caption}</text></g>`,
  );
  return html`<div class="graph"><svg role="img" aria-label="The task graph" width="${width}" height="${height}"
    viewBox="${-width / 2} -2 ${width} ${height}">${edges}${boxes}</svg></div>`;
}
