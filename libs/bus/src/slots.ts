import type { Queue, Slot } from './bus.ts';

/** The parts of a worker's slots that are kept from a busy tool, and from a busy agent. */
const RESERVE_FROM_TOOL = 1 / 8;
/** Smaller, so that an agent whose tool hangs can still call its other tools. */
const RESERVE_FROM_AGENT = 1 / 16;
/** With fewer slots than this, one kept free would cost a third of them or more. */
const FEWEST_WITH_RESERVE = 4;

/** Counts by name, and forgets a name at zero. */
class Tally {
  readonly #counts = new Map<string, number>();

  of(name: string | undefined): number {
    return name === undefined ? 0 : (this.#counts.get(name) ?? 0);
  }

  add(name: string | undefined, change: number): void {
    if (name === undefined) return;
    const count = this.of(name) + change;
    if (count === 0) this.#counts.delete(name);
    else this.#counts.set(name, count);
  }
}

/**
 * One worker's slots, shared fairly. A free slot goes to the agent that holds fewest, and then to its tool that holds
 * fewest. Running work cannot be taken back, so the last slots are a reserve for those who hold few.
 */
export class Slots {
  readonly #size: number;
  readonly #onVacated: () => void;
  readonly #byAgent = new Tally();
  readonly #byTool = new Tally();
  /** Handlers that have given up their slot for a wait, by tool or else by agent. */
  readonly #away = new Tally();
  readonly #returning = new Set<{ readonly queue: Queue; readonly resume: () => void }>();
  #inUse = 0;

  /** `onVacated` is called when a handler gives up its slot for a wait. */
  constructor(size: number, onVacated: () => void) {
    this.#size = size;
    this.#onVacated = onVacated;
  }

  get inUse(): number {
    return this.#inUse;
  }

  /** Whether new work from this queue may start now. */
  admits(queue: Queue): boolean {
    return this.#hasRoom(queue) && this.#away.of(ownerOf(queue)) < this.#size;
  }

  /** The candidate whose turn it is, if any may start. Among equals it is the first. */
  next<Candidate extends { readonly queue: Queue }>(candidates: Iterable<Candidate>): Candidate | undefined {
    if (this.#inUse >= this.#size) return undefined;
    let best: Candidate | undefined;
    let lowest = Infinity;
    for (const candidate of candidates) {
      const { share } = candidate.queue;
      const rank = this.#byAgent.of(share?.agent) * this.#size + this.#byTool.of(share?.tool);
      if (rank >= lowest || !this.admits(candidate.queue)) continue;
      if (rank === 0) return candidate;
      best = candidate;
      lowest = rank;
    }
    return best;
  }

  take(queue: Queue): void {
    this.#count(queue, 1);
  }

  release(queue: Queue, count = 1): void {
    this.#count(queue, -count);
    this.#resumeReturning();
  }

  /** What a handler gets for the slot that was taken for it. */
  slotFor(queue: Queue): Slot {
    return { vacateDuring: (wait) => this.#vacateDuring(queue, wait) };
  }

  async #vacateDuring(queue: Queue, wait: Promise<unknown>): Promise<void> {
    this.#away.add(ownerOf(queue), 1);
    this.release(queue);
    this.#onVacated();
    try {
      await wait;
    } finally {
      await new Promise<void>((resume) => {
        this.#returning.add({ queue, resume });
        this.#resumeReturning();
      });
      this.#away.add(ownerOf(queue), -1);
    }
  }

  #resumeReturning(): void {
    for (const handler of this.#returning) {
      if (!this.#hasRoom(handler.queue)) continue;
      this.#returning.delete(handler);
      this.take(handler.queue);
      handler.resume();
    }
  }

  #hasRoom({ share }: Queue): boolean {
    return (
      this.#fits(this.#byTool.of(share?.tool), RESERVE_FROM_TOOL) &&
      this.#fits(this.#byAgent.of(share?.agent), RESERVE_FROM_AGENT)
    );
  }

  /** Each newcomer can take only a third of what is left of the reserve, so several may hang before it is gone. */
  #fits(held: number, reservedPart: number): boolean {
    const free = this.#size - this.#inUse;
    const reserve = this.#size < FEWEST_WITH_RESERVE ? 0 : Math.ceil(this.#size * reservedPart);
    return free > reserve || free > 2 * held;
  }

  #count({ share }: Queue, change: number): void {
    this.#inUse += change;
    this.#byAgent.add(share?.agent, change);
    this.#byTool.add(share?.tool, change);
  }
}

function ownerOf({ share }: Queue): string {
  return share?.tool ?? share?.agent ?? '';
}
