import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export interface Sample {
  seconds: number;
  cpuSeconds?: number;
  megabytes?: number;
  failedRequests?: number;
  /** The longest time between two good answers of the API. */
  gapSeconds?: number;
  /** Until the program ended, if it went on after the job. */
  wholeSeconds?: number;
}

/** Does the job once, and throws unless it was really done. */
type Side = () => Promise<Sample>;

export interface Comparison {
  job: string;
  ours: Side;
  /** `runs` caps a baseline that takes minutes. */
  baseline?: { name: string; run: Side; runs?: number };
  goal: string;
  met(ours: Sample, baseline: Sample): boolean;
  runs: number;
  /** For a percentile: how many samples make one run, and which one of them all stands for the side. */
  tail?: { samples: number; quantile: number };
  /** Each side runs once unmeasured, to fill its caches. */
  warmUp?: boolean;
  showsMemory?: boolean;
}

/** What a row is handed: its settings, a scratch folder, and the comparison itself. */
export class Bench {
  readonly dir = mkdtempSync(join(tmpdir(), "keelhaul-bench-"));
  private readonly endings = [() => rmSync(this.dir, { recursive: true, force: true })];

  constructor(
    private readonly settings: { runs?: number; scale: number; baseline: boolean },
    private readonly results: object[],
  ) {}

  scaled(size: number) {
    return Math.ceil(size * this.settings.scale);
  }

  /** Anything but text is written as JSON, which is also YAML. */
  write(name: string, content: unknown) {
    const file = join(this.dir, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 1));
    return file;
  }

  /** Gives back a server, and stops it when the row ends. */
  own(server) {
    this.endings.push(() => server.stop());
    return server;
  }

  async compare(comparison: Comparison) {
    const { job, baseline, tail, warmUp } = comparison;
    const rounds = (this.settings.runs ?? comparison.runs) * (tail?.samples ?? 1);
    const ours = { name: "keelhaul", run: comparison.ours, runs: rounds, samples: [] };
    const theirs = { runs: rounds, ...baseline, samples: [] };
    const sides = baseline && this.settings.baseline ? [ours, theirs] : [ours];
    for (const side of warmUp ? sides : []) await side.run();
    for (let round = 0; round < rounds; round++) {
      // Neither side always follows the other.
      for (const side of round % 2 === 0 ? sides : sides.toReversed()) {
        if (round >= side.runs) continue;
        const sample = await side.run();
        side.samples.push(sample);
        const figures = Object.entries(sample).map(([name, value]) => `${name} ${Number(value.toFixed(3))}`);
        console.error(`${job} | ${side.name} | ${figures.join(", ")}`);
      }
    }
    this.results.push({ ...comparison, samples: ours.samples, baselineSamples: theirs.samples });
  }

  async close() {
    for (const end of this.endings.toReversed()) await end();
  }
}
