import type { Sample } from "./bench.ts";

function quantileOf(values: number[], quantile: number) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * quantile;
  const [below, above] = [sorted[Math.floor(at)], sorted[Math.ceil(at)]];
  return below + (above - below) * (at % 1);
}

const valuesOf = (samples: Sample[], field: string) => samples.map((sample) => sample[field]);

/** One sample that stands for them all. */
const typical = (samples: Sample[], quantile = 0.5): Sample =>
  Object.fromEntries(Object.keys(samples[0]).map((field) => [field, quantileOf(valuesOf(samples, field), quantile)]));

const time = (seconds: number) =>
  seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(seconds < 10 ? 2 : seconds < 100 ? 1 : 0)} s`;

function describe(samples: Sample[], { tail, showsMemory }) {
  const { seconds, megabytes, wholeSeconds } = typical(samples);
  const worst = typical(samples, 1);
  const all = valuesOf(samples, "seconds");
  const spread = all.length > 1 ? `${time(Math.min(...all))} to ${time(Math.max(...all))}, n=${all.length}` : "n=1";
  return [
    `${time(seconds)} (${spread})`,
    tail && `p${tail.quantile * 100} ${time(quantileOf(all, tail.quantile))}`,
    showsMemory && `${Math.round(megabytes)} MB`,
    worst.failedRequests !== undefined && `${worst.failedRequests} failed requests`,
    worst.gapSeconds && `longest API gap ${time(worst.gapSeconds)}`,
    wholeSeconds && `whole run ${time(wholeSeconds)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

const ratioOf = (ours: number, theirs: number) =>
  ours <= theirs ? `${(theirs / ours).toFixed(1)}× faster` : `${(ours / theirs).toFixed(1)}× as long`;

function cellsOf(result, judged: boolean) {
  const { job, goal, baseline, samples, baselineSamples, tail } = result;
  if (result.failed) return [job, "failed", "", "", "", "no"];
  const { failedRequests, gapSeconds } = typical(samples, 1);
  const ours = { ...typical(samples, tail?.quantile), failedRequests, gapSeconds };
  const theirs = baselineSamples.length > 0 ? typical(baselineSamples, tail?.quantile) : undefined;
  const verdict = !judged || (baseline && !theirs) ? "not judged" : result.met(ours, theirs) ? "yes" : "no";
  const beside = theirs
    ? [`${baseline.name}: ${describe(baselineSamples, result)}`, ratioOf(ours.seconds, theirs.seconds)]
    : ["", ""];
  return [job, describe(samples, result), ...beside, goal, verdict];
}

/** Markdown. Goals hold for the full sizes, so a scaled run is not `judged`. */
export function table(results, { judged }) {
  const header = ["Job", "keelhaul", "Baseline", "Ratio", "Goal", "Met"];
  const rows = [header, header.map(() => "---"), ...results.map((result) => cellsOf(result, judged))];
  return rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
