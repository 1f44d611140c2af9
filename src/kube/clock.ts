/** The cluster's time, from Date headers and this machine's monotonic clock. */
export class ClusterClock {
  #offset?: number;

  /** A Date is cut to the second, so each is a lower bound, and the highest of late is the best. */
  observe(date: string | undefined): void {
    const offset = Date.parse(date ?? "") - performance.now();
    if (Number.isNaN(offset)) return;
    const wasSetBack = this.#offset !== undefined && this.#offset - offset > 3000;
    this.#offset = wasSetBack ? offset : Math.max(offset, this.#offset ?? -Infinity);
  }

  now(): number | undefined {
    return this.#offset === undefined ? undefined : Math.round(this.#offset + performance.now());
  }
}
