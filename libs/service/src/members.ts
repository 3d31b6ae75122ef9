import {
  heartbeat,
  ownerAmong,
  partitionOf,
  PARTITIONS,
  TOPICS,
  type Clock,
  type Heartbeat,
} from '@belay/contracts';
import type { Platform } from './platform.ts';

interface Member {
  /** On the monotonic clock, so that clocks which differ or step do not matter. */
  readonly until: number;
  readonly activeRuns: number;
}

/** More would have nothing to own. */
const MOST_MEMBERS = PARTITIONS;

/** The ledgers with the role `runs` that this process has heard from lately. Two processes may disagree. */
export class Members {
  readonly #clock: Clock;
  readonly #live = new Map<string, Member>();
  #owners: readonly (string | undefined)[] | undefined;

  constructor({ bus, clock }: Pick<Platform, 'bus' | 'clock'>) {
    this.#clock = clock;
    bus.listen(TOPICS.heartbeat, (data) => {
      const heard = heartbeat.safeParse(data).data;
      // A ledger knows of itself at first hand, and an echo may come late.
      if (heard && heard.ledger !== bus.id) this.note(heard);
    });
  }

  get count(): number {
    this.#forgetSilent();
    return this.#live.size;
  }

  note({ ledger, validMs, activeRuns }: Heartbeat): void {
    this.#forgetSilent();
    if (!this.#live.has(ledger)) {
      if (this.#live.size >= MOST_MEMBERS) return;
      this.#owners = undefined;
    }
    this.#live.set(ledger, { until: this.#clock.elapsed() + validMs, activeRuns });
  }

  /** By partition. It is the same array for as long as the members are. */
  owners(): readonly (string | undefined)[] {
    this.#forgetSilent();
    this.#owners ??= Array.from({ length: PARTITIONS }, (_, it) => ownerAmong(this.#live.keys(), it));
    return this.#owners;
  }

  /** Undefined while no ledger is known. */
  ownerOf(stream: string): string | undefined {
    return this.owners()[partitionOf(stream)];
  }

  activeRunsOfOthers(ledger: string): number {
    this.#forgetSilent();
    return [...this.#live].reduce((sum, [id, { activeRuns }]) => sum + (id === ledger ? 0 : activeRuns), 0);
  }

  #forgetSilent(): void {
    const now = this.#clock.elapsed();
    for (const [ledger, { until }] of this.#live) {
      if (until > now) continue;
      this.#live.delete(ledger);
      this.#owners = undefined;
    }
  }
}
