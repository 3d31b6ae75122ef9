// Which workers are running. It only explains why a run does not move; no decision rests on it.
import { TOPICS, workerHeartbeat, type Task, type WorkerHeartbeat } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import { Loop } from './loop.ts';
import { SERVICE_OF_WORK } from './nest/bus-transport.ts';
import type { Platform } from './platform.ts';

const HEARTBEAT_EVERY_MS = 1000;
const SILENCE_MS = 4000;
const MOST_POOLS = 10_000;
const ANY_POOL = '*';

type Surroundings = Pick<Platform, 'bus' | 'clock'>;

/** Says that this process takes work, until the loop is stopped. */
export function attend({ bus, clock }: Surroundings, heartbeat: WorkerHeartbeat): Loop {
  const loop = new Loop(clock);
  loop.start(async () => {
    bus.broadcast(TOPICS.worker, heartbeat);
    return HEARTBEAT_EVERY_MS;
  });
  return loop;
}

export class Attendance {
  readonly #platform: Surroundings;
  /** By service and pool, on the monotonic clock. */
  readonly #heardAt = new LRUCache<string, number>({ max: MOST_POOLS });
  readonly #listeningSince: number;

  constructor(platform: Surroundings) {
    const { bus, clock } = platform;
    this.#platform = platform;
    this.#listeningSince = clock.elapsed();
    bus.listen(TOPICS.worker, (data) => {
      const { services = [], pools = [] } = workerHeartbeat.safeParse(data).data ?? {};
      for (const service of services) {
        const taken = service !== 'tool-executor' || pools === 'all' ? [ANY_POOL] : pools;
        for (const pool of taken) this.#heardAt.set(`${service} ${pool}`, clock.elapsed());
      }
    });
  }

  /** The service that would take the task, if none has been heard from lately. */
  missingFor({ kind, pool }: Task): string | undefined {
    const service = SERVICE_OF_WORK[kind];
    const heardAt = (it: string): number => this.#heardAt.get(`${service} ${it}`) ?? this.#listeningSince;
    const silentMs = this.#platform.clock.elapsed() - Math.max(heardAt(pool), heardAt(ANY_POOL));
    return silentMs > SILENCE_MS ? service : undefined;
  }
}
