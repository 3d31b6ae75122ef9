import {
  BusUnavailableError,
  type Bus,
  type Outgoing,
  type PublicBus,
  type RequestHandler,
  type RequestOptions,
  type Slot,
  type Subscription,
  type WorkHandler,
} from '@belay/bus';
import { retryDelayMs } from '../../libs/bus/src/work-policy.ts';
import { SimulatedSubjects } from './subjects.ts';
import type { Process, World } from './world.ts';

/** Work is handed on when its holder has been silent for this long. */
const SILENCE_MS = 3000;
const INERT: Subscription = { stop: async () => {} };
const UNLIMITED_SLOT: Slot = { vacateDuring: (wait) => wait.then(() => {}) };

interface Member<Handler> {
  readonly process: Process;
  readonly handler: Handler;
}

interface Job {
  readonly id: string;
  readonly kind: string;
  readonly data: unknown;
  count: number;
}

/** Who has subscribed to what. A process leaves only by crashing. */
class Members<Handler> {
  readonly #byName = new Map<string, Member<Handler>[]>();

  add(name: string, process: Process, handler: Handler): Subscription {
    this.#byName.set(name, [...this.of(name), { process, handler }]);
    return INERT;
  }

  of(name: string): Member<Handler>[] {
    return this.#byName.get(name)?.filter(({ process }) => process.alive) ?? [];
  }
}

/** Both buses, since one wipe takes both. */
export class SimulatedBus {
  /** What an outside consumer could read now, by subject. */
  readonly retained = new Map<string, string>();
  /** The id of every message that was ever stored. */
  readonly everPublished = new Set<string>();
  readonly subjects: SimulatedSubjects;
  wipes = 0;
  /** Handlers of work that have begun in a process and not yet ended. */
  readonly #working = new Set<Member<WorkHandler>>();
  readonly #world: World;
  readonly #servers = new Members<RequestHandler>();
  readonly #workers = new Members<WorkHandler>();
  readonly #listeners = new Members<(data: unknown) => void>();
  readonly #resets = new Members<() => void>();
  readonly #jobs = new Map<string, Job>();
  #downUntil = 0;

  constructor(world: World) {
    this.#world = world;
    this.subjects = new SimulatedSubjects(world);
  }

  get idle(): boolean {
    return this.#jobs.size === 0 && [...this.#working].every(({ process }) => !process.alive);
  }

  wipe(downMs: number): void {
    const world = this.#world;
    world.trace('the bus is wiped');
    world.count('fault: wipe');
    this.wipes++;
    this.#jobs.clear();
    this.retained.clear();
    this.subjects.wipe();
    this.#downUntil = Math.max(this.#downUntil, world.now + downMs);
    world.surelyAfter(downMs, () => {
      for (const { process, handler } of this.#resets.of('')) world.travel(handler, process);
    });
  }

  connect(process: Process): Bus {
    return {
      id: process.name,
      request: (name, data, options) => this.#request(process, name, data, options),
      serve: async (name, handler) => this.#servers.add(name, process, handler),
      enqueue: ({ kind }, id, plain, { fuller = plain } = {}) => {
        // Small, so that some work carries its events and some does not.
        const data = JSON.stringify(fuller).length <= 4096 ? fuller : plain;
        return this.#store(process, () => this.#enqueue({ id, kind, data, count: 0 }));
      },
      consume: async ({ kinds }, handler) => {
        for (const kind of kinds) this.#workers.add(kind, process, handler);
        return INERT;
      },
      queueLoads: async () => [],
      broadcast: (topic, data) => {
        if (!process.alive || this.#down) return;
        for (const to of this.#listeners.of(topic)) this.#world.send(() => to.handler(data), to.process);
      },
      listen: (topic, listener) => this.#listeners.add(topic, process, listener),
      onReset: (listener) => void this.#resets.add('', process, listener),
      problem: () => (this.#down ? 'The bus is down.' : undefined),
      close: async () => {},
    };
  }

  /** Only triggers' messages arrive this way: intents reach the simulated ledgers as requests. */
  connectPublic(process: Process): PublicBus {
    const keep = ({ id, subject, json }: Outgoing) => {
      this.everPublished.add(id);
      this.retained.set(subject, json);
    };
    return {
      maxBytes: 1024 * 1024,
      join: async () => {},
      consume: () => INERT,
      follow: (read) => this.subjects.follow(process, read),
      publish: (message) => this.#store(process, () => keep(message)),
      purge: (_definition, runId) =>
        this.#store(process, () => {
          for (const subject of this.retained.keys())
            if (subject.includes(runId)) this.retained.delete(subject);
        }),
      notify: () => {},
      outcomesEpoch: async () => {
        if (this.#down) throw new BusUnavailableError('The bus is down.');
        return `epoch-${this.wipes}`;
      },
      problem: () => undefined,
      close: async () => {},
    };
  }

  get #down(): boolean {
    return this.#downUntil > this.#world.now;
  }

  #request(
    from: Process,
    name: string,
    data: unknown,
    { timeoutMs, prefer }: RequestOptions,
  ): Promise<unknown> {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      if (!from.step()) return;
      const servers = this.#down ? [] : this.#servers.of(name);
      const fail = () => reject(new BusUnavailableError('Nobody answered.'));
      const cancel = world.after(servers.length === 0 ? 5 : timeoutMs, fail, from);
      if (servers.length === 0) return;
      const { process, handler } =
        servers.find((it) => it.process.name === prefer) ?? world.random.pick(servers);
      world.trace(`${from.name} asks ${process.name} to ${name}`);
      const reply = (answer: unknown) => {
        if (!process.step() || this.#down) return;
        world.send(() => {
          cancel();
          resolve(answer);
        }, from);
      };
      world.send(() => void handler(data).then(reply), process);
    });
  }

  /** A message that the bus acknowledges. A failure does not say whether it was stored. */
  #store(from: Process, keep: () => void): Promise<void> {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      if (!from.step()) return;
      const cancel = world.after(
        2000,
        () => reject(new BusUnavailableError('The bus did not answer.')),
        from,
      );
      world.send(() => {
        if (this.#down) return;
        keep();
        world.send(() => {
          cancel();
          resolve();
        }, from);
      });
    });
  }

  #enqueue(job: Job): void {
    // Lost after it was acknowledged, which only the ledger's own sweep can mend.
    if (this.#jobs.has(job.id) || this.#world.strikes('lost')) return;
    this.#jobs.set(job.id, job);
    this.#deliver(job);
  }

  #deliver(job: Job): void {
    const world = this.#world;
    if (this.#jobs.get(job.id) !== job) return;
    const workers = this.#workers.of(job.kind);
    if (workers.length === 0) return void world.after(500, () => this.#deliver(job));
    const worker = { ...world.random.pick(workers) };
    const count = ++job.count;
    const handOn = () => job.count === count && this.#deliver(job);
    const watch = () => {
      if (this.#jobs.get(job.id) !== job || job.count !== count) return;
      if (worker.process.alive && !worker.process.paused) world.after(SILENCE_MS, watch);
      else handOn();
    };
    const work = async () => {
      world.trace(`${worker.process.name} takes ${job.id}, delivery ${count}`);
      this.#working.add(worker);
      try {
        await worker.handler(job.kind, { data: job.data, count }, UNLIMITED_SLOT);
        if (worker.process.step() && this.#jobs.get(job.id) === job) this.#jobs.delete(job.id);
      } catch {
        world.after(retryDelayMs(count), handOn);
      }
      this.#working.delete(worker);
    };
    world.after(SILENCE_MS, watch);
    world.travel(() => void work(), worker.process);
    if (world.strikes('repeated')) world.travel(handOn);
  }
}
