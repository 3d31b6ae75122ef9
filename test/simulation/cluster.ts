// The production services, each in a simulated process that comes back after a crash.
import { setMaxListeners } from 'node:events';
import 'reflect-metadata';
import { BusUnavailableError } from '@belay/bus';
import { LEDGER_ROLES, messageOf, type LedgerRole, type Logger } from '@belay/contracts';
import { Guard, GuardModule } from '@belay/guard';
import { Ledger } from '@belay/ledger';
import { Planner, PlannerModule } from '@belay/planner';
import { LedgerClient, Members, WorkerKit, type Platform } from '@belay/service';
import { StoreUnavailableError, type Connection } from '@belay/store';
import { Executor, Lister, Reader, ToolExecutorModule } from '@belay/tool-executor';
import Database from 'better-sqlite3';
import { COPIES_SCHEMA } from '../../libs/projections/src/copies.ts';
import { lightContainer } from '../support/container.ts';
import { serve } from '../support/controllers.ts';
import { SimulatedBus } from './bus.ts';
import type { History } from './history.ts';
import type { Outside } from './outside.ts';
import { SimulatedStore } from './store.ts';
import { MOST_SKEW_MS, Process, type World } from './world.ts';
import { namingKey } from './naming.ts';

const DAY_MS = 24 * 3_600_000;

export class Cluster {
  readonly bus: SimulatedBus;
  /** Of those with the role `runs`. */
  readonly ledgerCount: number;
  /** The latest life of each ledger. */
  readonly ledgers: Ledger[] = [];
  /** How people reach the ledgers, as a gateway would. */
  readonly client: LedgerClient;
  readonly #world: World;
  readonly #history: History;
  readonly #outside: Outside;
  readonly #store: SimulatedStore;
  readonly #skewed: boolean;
  readonly #sharesFile: boolean;
  readonly #pollMs: number;
  readonly #files = new Map<string, Connection>();
  /** What the latest life of each ledger with the role `runs` believes. */
  readonly #beliefs: { process: Process; members: Members }[] = [];
  readonly #closers: (() => void)[] = [];
  #lives = 0;

  constructor(world: World, history: History, outside: Outside) {
    const { random } = world;
    this.#world = world;
    this.#history = history;
    this.#outside = outside;
    this.#store = new SimulatedStore(world, {
      offered: (records) => history.offered(records),
      committed: (record) => {
        history.committed(record);
        this.#countOwners(record.stream);
      },
    });
    this.bus = new SimulatedBus(world);
    this.ledgerCount = random.pick([1, 1, 2, 2, 3]);
    this.#skewed = random.chance(0.6);
    this.#sharesFile = random.chance(0.3);
    // Far longer than in production, since idle polls would be most of a seed's cost.
    this.#pollMs = random.pick([500, 1000, 2000]);
    this.client = new LedgerClient(this.#platform(new Process(world, 'gateway', 0)));
    const apart: LedgerRole[][] = random.pick([
      [],
      [],
      [],
      [],
      [['projector', 'relay']],
      [['projector'], ['relay']],
    ]);
    if (apart.length > 0) world.count('roles apart');
    const main = Array.from({ length: this.ledgerCount }, () =>
      apart.length > 0 ? (['runs'] as const) : LEDGER_ROLES,
    );
    for (const [index, roles] of [...main, ...apart].entries())
      this.#keepRunning('ledger', (process) => this.#ledger(process, index, roles));
    for (let left = random.between(2, 3); left > 0; left--)
      this.#keepRunning('worker', (process) => this.#worker(process));
  }

  close(): void {
    for (const close of this.#closers) close();
  }

  eventsKept(stream: string): string[] {
    return this.#store.eventsKept(stream);
  }

  crashLedgers(): void {
    for (const belief of this.#beliefs) belief?.process.crash();
  }

  #keepRunning(role: string, boot: (process: Process) => Promise<void>): void {
    const world = this.#world;
    const skewMs = this.#skewed
      ? world.random.pick([-MOST_SKEW_MS, MOST_SKEW_MS, world.random.between(-MOST_SKEW_MS, MOST_SKEW_MS)])
      : 0;
    const restart = () =>
      world.surelyAfter(world.random.between(50, 3000), () => this.#keepRunning(role, boot));
    const process = new Process(world, `${role}-${++this.#lives}`, skewMs, restart);
    world.trace(`${process.name} starts, its clock off by ${skewMs}`);
    boot(process).catch((error: unknown) => {
      if (!/did not answer/.test(messageOf(error))) this.#history.surprises.push(messageOf(error));
      process.crash();
    });
  }

  async #ledger(process: Process, index: number, roles: readonly LedgerRole[]): Promise<void> {
    const platform = this.#platform(process);
    const ledger = await Ledger.open(
      platform,
      {
        store: this.#store.connect(process),
        roles,
        projectionsFile: this.#file('projections', index),
        wakeupsFile: this.#file('wakeups', index),
        namingKey,
        mostActiveRuns: 1000,
        checkpointEvery: 2,
        sendWebhook: () => Promise.reject(new Error('The simulated settings name no webhook.')),
        publicSide: { bus: this.bus.connectPublic(process), resendMs: DAY_MS },
      },
      lightContainer,
    );
    await serve(platform, [ledger.module]);
    ledger.start();
    this.ledgers[index] = ledger;
    if (!ledger.has('runs')) return;
    ledger.triggers.start();
    this.#beliefs[index] = { process, members: platform.members! };
  }

  /** Lost heartbeats and pauses make ledgers disagree, and every guarantee must hold all the same. */
  #countOwners(stream: string): void {
    const owners = this.#beliefs.filter(
      ({ process, members }) => process.alive && members.ownerOf(stream) === process.name,
    );
    if (owners.length > 1) this.#world.count('append to a stream with two owners');
  }

  #worker(process: Process): Promise<void> {
    const platform = this.#platform(process);
    const kit = new WorkerKit(platform);
    const tools = this.#outside.tools(process);
    const services = [
      new Planner(kit, this.#outside.models(process)),
      new Guard(kit),
      new Executor(kit, tools),
      new Reader(kit, tools),
      new Lister(kit, tools),
    ];
    return serve(platform, [PlannerModule, GuardModule, ToolExecutorModule], services);
  }

  /** A ledger's projections outlive its crash, unless they are lost with it. */
  #file(kind: string, index: number): Connection {
    const name = this.#sharesFile ? kind : `${kind} ${index}`;
    const lost = !this.#sharesFile && this.#world.random.chance(0.3);
    if (lost || !this.#files.has(name)) this.#files.set(name, this.#newFile());
    return this.#files.get(name)!;
  }

  #newFile(): Connection {
    const database = new Database(':memory:').exec(COPIES_SCHEMA);
    this.#closers.push(database.close.bind(database));
    // It stands for a file, which is still there when a ledger has closed it.
    database.close = () => database;
    const prepare = database.prepare.bind(database);
    const statements = new Map<string, unknown>();
    database.prepare = ((sql: string) =>
      statements.get(sql) ?? statements.set(sql, prepare(sql)).get(sql)) as typeof prepare;
    return database;
  }

  #platform(process: Process): Platform {
    const world = this.#world;
    const log = ({ err }: { err?: unknown }, message: string) => {
      world.trace(`${process.name} logs: ${message}`);
      const injected =
        err === undefined || err instanceof StoreUnavailableError || err instanceof BusUnavailableError;
      if (!injected) this.#history.surprises.push(`${message} ${messageOf(err)}`);
    };
    const logger: Logger = { debug: log, info: log, warn: log, error: log };
    let ids = 0;
    const closing = new AbortController().signal;
    setMaxListeners(0, closing);
    const bus = this.bus.connect(process);
    return {
      bus,
      members: new Members({ bus, clock: process.clock }),
      clock: process.clock,
      logger,
      pollMs: this.#pollMs,
      nextTurn: () => world.sleep(0, process),
      closing,
      uniqueId: () => `${process.name}-${++ids}`,
    };
  }
}
