import { EventEmitter, once } from "node:events";
import { within } from "../async.ts";
import { Refused } from "../errors.ts";
import { isTimeout } from "../poll.ts";
import { type Claim, describeClaim, newClaim } from "./claim.ts";
import { hostPlace } from "./host-place.ts";
import { leasePlace } from "./lease-place.ts";
import { outwaitOldCommands } from "./old-commands.ts";
import { Seat } from "./seat.ts";
import type { Lock, LockOptions } from "./types.ts";

/** How long the start waits for a host beyond the majority, or for the API, in case either knows of a holder. */
const STRAGGLER_PATIENCE = 150;
/** How long the first change waits for the API's first answer. */
const LEASE_PATIENCE = 3000;
const LONGEST_PAUSE = 15 * 60_000;

class ClusterLock implements Lock {
  private readonly options: LockOptions;
  private readonly claim: Claim;
  private readonly hosts: Seat[];
  private readonly lease?: Seat;
  private readonly answers = new EventEmitter().setMaxListeners(0);
  private readonly said = new Set<string>();
  private runningSince?: number;
  private refusal?: Refused;
  private hasHeld = false;
  private tookOver = false;
  private clearOfOldCommands = false;

  constructor(options: LockOptions) {
    this.options = options;
    this.claim = newClaim(options.holder);
    const bid = () => ({ claim: this.claim, runningFor: this.runningSince && Date.now() - this.runningSince });
    const holdsHosts = () => this.hasMajority();
    this.hosts = options.controlPlanes.map((shell) => new Seat(hostPlace(shell), bid));
    this.lease = options.kube && new Seat(leasePlace(options.kube, holdsHosts), bid);
  }

  async acquire(signal: AbortSignal): Promise<void> {
    const { hosts, lease } = this;
    try {
      for (const seat of hosts) seat.start(() => this.heard(seat));
      const decided = () => this.hasMajority() || this.lacksMajority();
      await this.until(decided, signal);
      await this.briefly(() => hosts.every((seat) => seat.answer), STRAGGLER_PATIENCE, signal);
      await this.until(() => decided() && !hosts.some(hasRunningRival), signal);

      const since = (this.runningSince = Date.now());
      for (const seat of hosts) seat.askNow();
      lease?.start(() => this.heard(lease));
      await this.until(() => hosts.every((seat) => !seat.held || seat.askedAt >= since), signal);
      const patience = hosts.length > 0 ? STRAGGLER_PATIENCE : LEASE_PATIENCE;
      await this.briefly(() => !lease || lease.answer !== undefined, patience, signal);
      await this.until(() => !lease || !hasRunningRival(lease), signal);
      if (this.holds()) await this.outwaitOldRuns(signal);
    } catch (error) {
      await this.release();
      throw error;
    }
  }

  async ensure(signal: AbortSignal, { outlivesLock = false } = {}): Promise<void> {
    const { lease } = this;
    const leasePatience = (this.runningSince ?? 0) + LEASE_PATIENCE - Date.now();
    if (lease && !lease.answer && leasePatience > 0) await this.briefly(() => !!lease.answer, leasePatience, signal);
    const excused = () => (this.options.force || outlivesLock) && this.lacksMajority();
    const mayChange = () => (this.holds() || excused()) && !this.seats().some(hasRunningRival);
    if (this.refusal || !mayChange()) await this.regain(mayChange, signal);
    if (!this.holds() && !outlivesLock) this.sayOnce("Going on without the lock, as --force-lock allows");
    await this.outwaitOldRuns(signal);
  }

  async release(): Promise<void> {
    this.refusal ??= new Refused("the lock has been released");
    this.answers.emit("answer");
    await Promise.all(this.seats().map((seat) => seat.release()));
  }

  private seats(): Seat[] {
    return this.lease ? [...this.hosts, this.lease] : this.hosts;
  }

  private hasMajority(): boolean {
    return this.hosts.filter((seat) => seat.held).length > this.hosts.length / 2;
  }

  /** Too many are down for a majority; with no hosts, the Lease stands in once it has been asked. */
  private lacksMajority(): boolean {
    if (this.hosts.length === 0) return this.runningSince === undefined || this.lease?.down === true;
    return this.hosts.filter((seat) => seat.down).length >= this.hosts.length / 2;
  }

  private holds(): boolean {
    if (this.hosts.length > 0) return this.hasMajority();
    const { lease } = this;
    return !lease || lease.held;
  }

  private heard(seat: Seat): void {
    const { answer } = seat;
    if (answer?.state === "overtaken") {
      this.refusal ??= new Refused(`this run lost the lock, and ${describeClaim(answer.by)} has held it since`);
    } else if (answer?.state === "taken" && seat.rivalLives && (answer.running || this.yieldsTo(answer.by))) {
      this.refusal ??= new Refused(`the cluster is locked by ${describeClaim(answer.by)}`);
    } else if (answer?.state === "held" && answer.from && answer.from.run !== this.claim.run && !this.hasHeld) {
      this.tookOver = true;
      this.sayOnce(`Took over the lock from ${describeClaim(answer.from)}, which has stopped`);
    }
    this.hasHeld ||= this.runningSince !== undefined && this.holds();
    this.answers.emit("answer");
  }

  /** Of two runs that start together and split the hosts, exactly one gives way. */
  private yieldsTo(rival: Claim): boolean {
    return this.runningSince === undefined && !this.hasMajority() && rival.token < this.claim.token;
  }

  /** A lock that was held may come back, as after a reboot, and so may an API. A majority never seen gets one try. */
  private async regain(mayChange: () => boolean, signal: AbortSignal): Promise<void> {
    const since = Date.now();
    const answer = this.lease?.answer;
    const declined = answer?.state === "down" && answer.declined;
    const patient = this.hasHeld || (this.hosts.length === 0 && !declined);
    for (const seat of this.seats()) seat.askNow();
    const tried = () => this.hosts.every((seat) => !seat.down || seat.askedAt >= since) && this.lacksMajority();
    const settled = () => {
      if (mayChange()) return true;
      if (patient && tried()) this.sayOnce(`Changes wait for the lock: ${this.obstacles()}`);
      return !patient && tried();
    };
    await within(LONGEST_PAUSE, (limited) => this.until(settled, limited), signal).catch((error: unknown) => {
      if (!isTimeout(error)) throw error;
    });
    if (mayChange()) return;
    const needs = this.hosts.length > 0 ? "a majority of the control-plane hosts" : "the API";
    throw new Refused(
      `the lock needs ${needs}: ${this.obstacles()}. If no other run can be at work, pass --force-lock`,
    );
  }

  private obstacles(): string {
    const seats = this.hosts.length > 0 ? this.hosts : this.seats();
    const reasons = seats.flatMap(({ answer }) => (answer?.state === "down" ? [answer.reason] : []));
    return reasons.join("; ") || "no answer in time";
  }

  private async outwaitOldRuns(signal: AbortSignal): Promise<void> {
    if (this.clearOfOldCommands) return;
    const { controlPlanes, otherHosts = [], holder, say } = this.options;
    const answering = controlPlanes.filter((_, index) => this.hosts[index]?.held);
    const shells = this.tookOver ? [...controlPlanes, ...otherHosts] : answering;
    await outwaitOldCommands(shells, { counts: (run) => run !== holder.run, say }, signal);
    this.clearOfOldCommands = true;
  }

  private async until(condition: () => boolean, signal: AbortSignal): Promise<void> {
    while (!this.refusal && !condition()) {
      await once(this.answers, "answer", { signal }).catch(() => signal.throwIfAborted());
    }
    if (this.refusal) throw this.refusal;
  }

  private async briefly(condition: () => boolean, patience: number, signal: AbortSignal): Promise<void> {
    await within(patience, (limited) => this.until(condition, limited), signal).catch((error: unknown) => {
      if (signal.aborted || !isTimeout(error)) throw error;
    });
  }

  private sayOnce(text: string): void {
    if (!this.said.has(text)) this.options.say(text);
    this.said.add(text);
  }
}

/** Until it is seen to be dead, or alive, which is a refusal. */
function hasRunningRival({ answer }: Seat): boolean {
  return answer?.state === "taken" && answer.running;
}

export function createLock(options: LockOptions): Lock {
  return new ClusterLock(options);
}
