// Simulated time, the processes that live in it, and the faults that befall them.
import { createHash } from 'node:crypto';
import type { Clock } from '@belay/contracts';
import { Random } from './random.ts';

export const MIDNIGHT = Date.parse('2026-03-01T00:00:00Z');
/** So that budgets' windows roll over while runs are at work. */
export const EPOCH = MIDNIGHT - 2000;
/** Each clock is at most this far from the true time, so two differ by at most twice as much. */
export const MOST_SKEW_MS = 1000;
/** A stepped clock is this far out, until it is corrected. */
export const CLOCK_STEP_MS = 60_000;
const FAULTS_LAST_MS = 25_000;
const LONGEST_DELAY_MS = 8000;

/** The chance of each fault, at each step where it can strike. */
const RATES = {
  lost: [0.005, 0.03],
  repeated: [0.02, 0.15],
  late: [0.01, 0.05, 0.15],
  crash: [0.004, 0.02],
  pause: [0.005, 0.03],
  clock: [0.002, 0.01],
  store: [0.02, 0.15, 0.6],
  model: [0.1, 0.3],
  tool: [0.3, 0.6, 0.9],
} as const;
type Fault = keyof typeof RATES;

interface Timer {
  readonly at: number;
  readonly owner: Process | undefined;
  callback: (() => void) | undefined;
}

export class World {
  readonly random: Random;
  /** How often each thing happened, to show that the faults and the workload reach what they aim at. */
  readonly counts: Record<string, number> = {};
  now = 0;
  /** The furthest that any clock has been from the true time. */
  mostSkewMs = MOST_SKEW_MS;
  /** Delayed messages, pauses, restarts and people that are still to have their effect. */
  unfinished = 0;
  readonly #rates: Record<string, number>;
  /** The next is last. There are seldom more than a hundred. */
  readonly #timers: Timer[] = [];
  readonly #hash = createHash('sha256');
  readonly #print: ((line: string) => void) | undefined;
  #faultsEndAt = 0;

  constructor(seed: number, print?: (line: string) => void) {
    this.random = new Random(seed);
    this.#print = print;
    // Each seed leaves some faults out: with all of them at once, few runs would get far.
    this.#rates = Object.fromEntries(
      Object.entries(RATES).map(([fault, rates]) => [
        fault,
        this.random.chance(0.6) ? this.random.pick(rates) : 0,
      ]),
    );
  }

  beginFaults(): void {
    this.#faultsEndAt = this.now + FAULTS_LAST_MS;
  }

  /** Ends them early where nothing is left for them to strike. */
  endFaults(): void {
    this.#faultsEndAt = 0;
  }

  strikes(fault: Fault): boolean {
    const struck = this.now < this.#faultsEndAt && this.random.chance(this.#rates[fault]);
    if (struck) this.count(`fault: ${fault}`);
    return struck;
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  trace(text: string): void {
    const line = `${this.now} ${text}`;
    this.#hash.update(line);
    this.#print?.(line);
  }

  traceHash(): string {
    return this.#hash.copy().digest('hex').slice(0, 16);
  }

  /** A timer with an `owner` waits while that is paused, and dies with it. */
  after(ms: number, callback: () => void, owner?: Process): () => void {
    const timer: Timer = { at: this.now + Math.max(0, Math.ceil(ms)), owner, callback };
    this.#insert(timer);
    return () => void (timer.callback = undefined);
  }

  /** The same, for something that the simulation must not end before. */
  surelyAfter(ms: number, callback: () => void): void {
    this.unfinished++;
    this.after(ms, () => {
      this.unfinished--;
      callback();
    });
  }

  sleep(ms: number, owner?: Process): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve, owner));
  }

  /** One hop over the network. Uneven latency reorders messages even where no fault strikes. */
  travel(arrive: () => void, to?: Process): void {
    if (!this.strikes('late')) return void this.after(this.random.between(1, 12), arrive, to);
    this.surelyAfter(this.random.between(50, LONGEST_DELAY_MS), () => this.after(0, arrive, to));
  }

  /** A hop that may also lose or repeat its message. */
  send(arrive: () => void, to?: Process): void {
    if (this.strikes('lost')) return;
    this.travel(arrive, to);
    if (this.strikes('repeated')) this.travel(arrive, to);
  }

  /** Fires timers in order until `story` is over. */
  async run(story: Promise<void>): Promise<void> {
    const progress = { over: false };
    const told = story.finally(() => (progress.over = true));
    told.catch(() => {});
    await settled();
    while (!progress.over) {
      const timer = this.#timers.pop();
      if (timer === undefined) throw new Error('The simulation waits for something that nothing will do.');
      const { at, owner, callback } = timer;
      if (callback === undefined || owner?.alive === false) continue;
      this.now = at;
      if (owner?.paused) {
        this.#insert(Object.assign(timer, { at: owner.pausedUntil }));
        continue;
      }
      callback();
      await settled();
    }
    return told;
  }

  #insert(timer: Timer): void {
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
  }
}

/** Resolves once every promise that can go on has. The services reach no real timer, so nothing else runs meanwhile. */
function settled(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** One life of one process. After a crash its timers never fire and its ports do nothing. */
export class Process {
  readonly name: string;
  readonly clock: Clock;
  alive = true;
  pausedUntil = 0;
  #steppedMs = 0;
  readonly #world: World;
  readonly #onCrash: (() => void) | undefined;

  /** Without `onCrash`, it neither crashes nor pauses. */
  constructor(world: World, name: string, skewMs: number, onCrash?: () => void) {
    this.name = name;
    this.#world = world;
    this.#onCrash = onCrash;
    this.clock = {
      now: () => EPOCH + world.now + skewMs + this.#steppedMs,
      elapsed: () => world.now,
      after: (ms, callback) => world.after(ms, callback, this),
    };
  }

  get paused(): boolean {
    return this.pausedUntil > this.#world.now;
  }

  /** Called before each thing that the process does to the outside. False if it is dead, perhaps of this very step. */
  step(): boolean {
    const world = this.#world;
    if (!this.alive || this.#onCrash === undefined) return this.alive;
    if (world.strikes('crash')) this.crash();
    else if (!this.paused && world.strikes('pause')) {
      const ms = world.random.between(100, 12_000);
      this.pausedUntil = world.now + ms;
      world.surelyAfter(ms, () => {});
      world.trace(`${this.name} pauses for ${ms}`);
    }
    if (this.#steppedMs === 0 && world.strikes('clock')) this.#stepClock();
    return this.alive;
  }

  #stepClock(): void {
    const world = this.#world;
    this.#steppedMs = world.random.pick([CLOCK_STEP_MS, -CLOCK_STEP_MS]);
    world.trace(`${this.name}'s clock steps by ${this.#steppedMs}`);
    world.surelyAfter(world.random.between(1000, 30_000), () => (this.#steppedMs = 0));
  }

  crash(): void {
    if (!this.alive) return;
    this.alive = false;
    this.#world.trace(`${this.name} crashes`);
    this.#onCrash?.();
  }
}
