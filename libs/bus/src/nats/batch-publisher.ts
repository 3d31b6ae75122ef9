import { setImmediate as endOfTurn } from 'node:timers/promises';
import { SUBJECTS } from '@belay/contracts';
import type { Outgoing } from '../public-bus.ts';
import type { Link } from './link.ts';

const EVENTS_PREFIX = SUBJECTS.allEvents.slice(0, -'>'.length);

interface Group {
  readonly messages: Outgoing[];
  readonly wasStored: Promise<boolean>;
}

/**
 * An acknowledgement costs more than its message, so events that are published together share two: the sequence
 * numbers of the first and the last show whether the stream took all. If it did not, each is published again by
 * itself, and the stream drops the repeats by their ids. That proof needs one publisher at a time. Any ledger may
 * answer an intent on the stream of outcomes, so each outcome gets an acknowledgement of its own.
 */
export class BatchPublisher {
  readonly #link: Link;
  #open: Group | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Resolves once a stream holds the message. */
  async publish(message: Outgoing): Promise<void> {
    if (message.subject.startsWith(EVENTS_PREFIX)) {
      const group = (this.#open ??= this.#begin());
      group.messages.push(message);
      if (await group.wasStored) return;
    }
    await this.#link.publish(message.subject, message.json, message.id);
  }

  #begin(): Group {
    const messages: Outgoing[] = [];
    const wasStored = endOfTurn().then(() => {
      this.#open = undefined;
      return this.#store(messages).catch(() => false);
    });
    return { messages, wasStored };
  }

  async #store(messages: readonly Outgoing[]): Promise<boolean> {
    if (messages.length <= 2) return false;
    const acknowledgements = await Promise.all(
      messages.map(async ({ subject, json, id }, index) =>
        index === 0 || index === messages.length - 1
          ? this.#link.publish(subject, json, id)
          : this.#link.publishUnacknowledged(subject, json, id),
      ),
    );
    const [first, last] = [acknowledgements[0], acknowledgements.at(-1)];
    if (!first || !last || first.duplicate || last.duplicate) return false;
    return last.seq - first.seq === messages.length - 1;
  }
}
