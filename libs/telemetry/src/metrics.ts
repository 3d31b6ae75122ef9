import type { QueueLoad } from '@belay/bus';
import { DEFAULT_POOL, type ChannelStatus, type LedgerRole, type VersionUsage } from '@belay/contracts';
import { SERVICE_OF_WORK } from '@belay/service';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** What the whole system is doing. Every gateway reports the same. */
export interface SystemState {
  readonly queues: readonly QueueLoad[] | undefined;
  readonly outbox: readonly ChannelStatus[] | undefined;
  readonly usage: readonly VersionUsage[] | undefined;
}

/** The Prometheus metrics of one process. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #work = new Histogram({
    name: 'belay_work_seconds',
    help: 'How long this process took over each piece of work.',
    labelNames: ['service'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [this.#registry],
  });
  #watchesProcess = false;

  observeWork(service: string, ms: number): void {
    this.#work.observe({ service }, ms / 1000);
  }

  observeLedger(roles: readonly LedgerRole[], ownedPartitions: () => number | undefined): void {
    const registers = [this.#registry];
    const help = 'The roles of the ledger in this process.';
    const byRole = new Gauge({ name: 'belay_ledger_role', help, labelNames: ['role'], registers });
    for (const role of roles) byRole.set({ role }, 1);
    if (!roles.includes('runs')) return;
    const owned: Gauge = new Gauge({
      name: 'belay_ledger_partitions',
      help: 'The partitions of the streams that this ledger owns.',
      registers,
      collect: (): void => owned.set(ownedPartitions() ?? 0),
    });
  }

  async render(system?: SystemState): Promise<string> {
    // Only once somebody scrapes: watching the event loop and the collector is not free.
    if (!this.#watchesProcess) collectDefaultMetrics({ register: this.#registry });
    this.#watchesProcess = true;
    const snapshot = new Registry();
    if (system?.queues) addQueues(snapshot, system.queues);
    if (system?.outbox) addOutbox(snapshot, system.outbox);
    if (system?.usage) addUsage(snapshot, system.usage);
    return Registry.merge([snapshot, this.#registry]).metrics();
  }
}

function addQueues(registry: Registry, queues: readonly QueueLoad[]): void {
  const gauge = (name: string, help: string): Gauge =>
    new Gauge({ name, help, labelNames: ['service', 'pool'], registers: [registry] });
  const depth = gauge('belay_queue_depth', 'Work that no worker has taken yet.');
  const inHand = gauge('belay_queue_in_hand', 'Work that workers hold now.');
  const age = gauge('belay_queue_age_seconds', 'How long the oldest untaken work has waited.');
  // An idle service reports zero, since an autoscaler takes a missing series for a fault.
  const idle = Object.keys(SERVICE_OF_WORK).map((kind) => ({
    kind,
    pool: DEFAULT_POOL,
    waiting: 0,
    inHand: 0,
    oldestMs: 0,
  }));
  for (const queue of [...idle, ...queues].toSorted((a, b) => a.oldestMs - b.oldestMs)) {
    const labels = {
      service: Object.entries(SERVICE_OF_WORK).find(([kind]) => kind === queue.kind)?.[1] ?? queue.kind,
      pool: queue.pool,
    };
    depth.inc(labels, queue.waiting);
    inHand.inc(labels, queue.inHand);
    age.set(labels, queue.oldestMs / 1000);
  }
}

function addOutbox(registry: Registry, channels: readonly ChannelStatus[]): void {
  const common = { labelNames: ['channel', 'receiver'], registers: [registry] };
  const gauge = (name: string, help: string): Gauge => new Gauge({ name, help, ...common });
  const stuck = gauge('belay_outbox_stuck', 'Events that are set aside, to be sent again.');
  const age = gauge('belay_outbox_age_seconds', 'How long the oldest undelivered event has waited.');
  const dropped = new Counter({
    name: 'belay_outbox_dropped_total',
    help: 'Events that were given up.',
    ...common,
  });
  for (const { channel, receiver, ...status } of channels) {
    stuck.set({ channel, receiver }, status.stuck);
    age.set({ channel, receiver }, status.oldestMs / 1000);
    dropped.inc({ channel, receiver }, status.dropped);
  }
}

function addUsage(registry: Registry, usage: readonly VersionUsage[]): void {
  const registers = [registry];
  const counter = (name: string, help: string): Counter =>
    new Counter({ name, help, labelNames: ['definition'], registers });
  const runs = new Gauge({
    name: 'belay_runs',
    help: 'Runs in each status.',
    labelNames: ['definition', 'status'],
    registers,
  });
  const pending = new Gauge({
    name: 'belay_approvals_pending',
    help: 'Calls that wait for a person.',
    labelNames: ['definition'],
    registers,
  });
  const tokens = counter('belay_tokens_total', 'Model tokens used.');
  const usd = counter('belay_cost_usd_total', 'Model cost, of the calls that had a known price.');
  const denials = counter('belay_denials_total', 'Calls that the guard or a budget denied.');
  for (const { definition, ...version } of usage) {
    for (const [status, count] of Object.entries(version.runs)) runs.inc({ definition, status }, count);
    pending.inc({ definition }, version.approvals.requested - version.approvals.closed);
    tokens.inc({ definition }, version.tokens);
    usd.inc({ definition }, version.pricedUsd);
    denials.inc({ definition }, version.denials);
  }
}
