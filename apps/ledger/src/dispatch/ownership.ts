import { forwardedWakeup, PARTITIONS, TOPICS } from '@belay/contracts';
import type { Wakeup, WakeupIndex } from '@belay/projections';
import type { Platform } from '@belay/service';

const HEARTBEAT_EVERY_MS = 500;
/** How long a dead ledger's streams go without an owner. */
const SILENCE_MS = 3000;

const ALL_PARTITIONS = Array.from({ length: PARTITIONS }, (_, partition) => partition);

/**
 * Which streams this ledger sweeps. Two ledgers may both think that they own one, which only repeats work. A ledger
 * that knows of no member owns everything, so a stream lacks an owner only until a dead member is forgotten.
 */
export class Ownership {
  readonly #platform: Platform;
  readonly #index: WakeupIndex;
  #beatAt: number | undefined;

  constructor(platform: Platform, index: WakeupIndex) {
    this.#platform = platform;
    this.#index = index;
    platform.bus.listen(TOPICS.wakeup(platform.bus.id), (data) => {
      const wakeup = forwardedWakeup.safeParse(data).data;
      if (wakeup) index.setWakeup(wakeup.stream, wakeup);
    });
  }

  /** The ledger that owns the stream, unless it is this one. */
  otherOwner(stream: string): string | undefined {
    const { members, bus } = this.#platform;
    const owner = members?.ownerOf(stream);
    return owner === bus.id ? undefined : owner;
  }

  partitions(): readonly number[] {
    const { members, bus } = this.#platform;
    const owners = members?.owners();
    return owners ? ALL_PARTITIONS.filter((it) => (owners[it] ?? bus.id) === bus.id) : ALL_PARTITIONS;
  }

  activeRunsOfOthers(): number {
    const { members, bus } = this.#platform;
    return members?.activeRunsOfOthers(bus.id) ?? 0;
  }

  /** Goes to the stream's owner. If it is lost, the owner still looks in its own time. */
  setWakeup(stream: string, wakeup: Wakeup): void {
    const owner = this.otherOwner(stream);
    if (owner === undefined) this.#index.setWakeup(stream, wakeup);
    // A run that has ended, or waits for a person, says so in an event that every index folds.
    else if (typeof wakeup.at === 'number')
      this.#platform.bus.broadcast(TOPICS.wakeup(owner), { stream, ...wakeup });
  }

  /** For the end of each sweep that succeeded, so that a ledger which cannot sweep loses its streams too. */
  beat(activeRuns: number): void {
    const { clock, pollMs = 0 } = this.#platform;
    if (clock.elapsed() - (this.#beatAt ?? -Infinity) < HEARTBEAT_EVERY_MS) return;
    this.#beatAt = clock.elapsed();
    this.#tell(Math.max(SILENCE_MS, 3 * pollMs), activeRuns);
  }

  /** Hands this ledger's streams on at once. */
  leave(): void {
    if (this.#beatAt !== undefined) this.#tell(0, 0);
    this.#beatAt = undefined;
  }

  #tell(validMs: number, activeRuns: number): void {
    const { members, bus } = this.#platform;
    if (members === undefined) return;
    const heartbeat = { ledger: bus.id, validMs, activeRuns };
    members.note(heartbeat);
    bus.broadcast(TOPICS.heartbeat, heartbeat);
  }
}
