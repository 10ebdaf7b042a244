import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { percentile } from '../stage/observe';

export type Figures = Record<string, number>;

interface Heading {
  workload: string;
  label: string;
  run: number;
}

export interface Sample extends Heading {
  /** When the run began. */
  at: string;
  /** None where the run failed. */
  figures: Figures;
  error?: string;
}

/** The samples in a folder, a file for each workload. Each is appended as it comes, so a run may be cut short. */
export class Results {
  private samples: Sample[];

  constructor(readonly folder: string) {
    mkdirSync(folder, { recursive: true });
    this.samples = readdirSync(folder)
      .filter((name) => name.endsWith('.jsonl'))
      .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').filter(Boolean))
      .map((line) => JSON.parse(line) as Sample);
  }

  /** A workload is always measured whole, so runs cannot be added to earlier ones. */
  forget(workload: string): void {
    this.samples = this.samples.filter((sample) => sample.workload !== workload);
    rmSync(this.fileOf(workload), { force: true });
  }

  /** A failed run is recorded as such, and the others go on. */
  async record(heading: Heading, measure: () => Promise<Figures>): Promise<void> {
    const title = `${heading.workload}, run ${heading.run}, ${heading.label}`;
    const start = new Date();
    const sample: Sample = { ...heading, at: start.toISOString(), figures: {} };
    try {
      const figures = Object.entries(await measure());
      const missing = figures.find(([, value]) => !Number.isFinite(value));
      if (missing) throw new Error(`Nothing was measured for ${missing[0]}.`);
      for (const [name, value] of figures) sample.figures[name] = Number(value.toFixed(2));
      const listed = figures.map(([name, value]) => `${name} ${Math.round(value)}`).join(', ');
      console.error(`${title} (${Math.round((Date.now() - start.getTime()) / 1000)} s): ${listed}`);
    } catch (error) {
      sample.error = String(error).split('\n')[0];
      console.error(`${title} FAILED:`, error);
    }
    this.samples.push(sample);
    appendFileSync(this.fileOf(heading.workload), `${JSON.stringify(sample)}\n`);
  }

  of(workload: string, label?: string): Sample[] {
    return this.samples.filter(
      (sample) => sample.workload === workload && sample.label === (label ?? sample.label),
    );
  }

  labels(workload: string): string[] {
    return [...new Set(this.of(workload).map(({ label }) => label))];
  }

  values(workload: string, label: string, figure: string): number[] {
    return this.of(workload, label).flatMap(({ figures }) => figures[figure] ?? []);
  }

  /** NaN where there is no sample. */
  median(workload: string, label: string, figure: string): number {
    return percentile(this.values(workload, label, figure), 0.5);
  }

  /** The name of the one with the highest or lowest median. */
  best(workload: string, figure: string, among: { name: string }[], pick: (...values: number[]) => number) {
    const medians = among.map(({ name }) => this.median(workload, name, figure));
    return among[medians.indexOf(pick(...medians.filter((median) => !Number.isNaN(median))))]?.name;
  }

  private fileOf(workload: string): string {
    return join(this.folder, `${workload}.jsonl`);
  }
}
