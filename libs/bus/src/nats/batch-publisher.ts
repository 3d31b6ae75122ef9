import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { Outgoing } from '../public-bus.ts';
import type { Link } from './link.ts';

interface Batch {
  readonly messages: Outgoing[];
  readonly wasStored: Promise<boolean>;
}

/**
 * An acknowledgement costs more than its message, so messages that are published together share two: the sequence
 * numbers of the first and the last show whether the stream took all. If it did not, each is published again by
 * itself, and the stream drops the repeats by their ids. This is for streams that have one publisher at a time.
 */
export class BatchPublisher {
  readonly #link: Link;
  /** By the first two tokens of their subjects, which name the stream. */
  readonly #open = new Map<string, Batch>();

  constructor(link: Link) {
    this.#link = link;
  }

  /** Resolves once a stream holds the message. */
  async publish(message: Outgoing): Promise<void> {
    const stream = message.subject.split('.', 2).join('.');
    const batch = this.#open.get(stream) ?? this.#begin(stream);
    batch.messages.push(message);
    if (!(await batch.wasStored)) await this.#link.publish(message.subject, message.json, message.id);
  }

  #begin(stream: string): Batch {
    const messages: Outgoing[] = [];
    const wasStored = endOfTurn().then(() => {
      this.#open.delete(stream);
      return this.#store(messages).catch(() => false);
    });
    const batch = { messages, wasStored };
    this.#open.set(stream, batch);
    return batch;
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
