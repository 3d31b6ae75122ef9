// The stream behind the subjects of triggers. It delivers each message at least once, unless it is wiped first.
import type { Incoming, ReadFollowers, Subscription } from '@belay/bus';
import type { JsonObject } from '@belay/contracts';
import { EPOCH, type Process, type World } from './world.ts';

export interface Message {
  readonly subject: string;
  readonly body: JsonObject;
  fate: 'held' | 'taken' | 'wiped';
}

const REDELIVER_AFTER_MS = 3000;

export class SimulatedSubjects {
  readonly messages: Message[] = [];
  readonly #world: World;
  #ledgers: { process: Process; read: ReadFollowers }[] = [];
  #seq = 0;

  constructor(world: World) {
    this.#world = world;
  }

  follow(process: Process, read: ReadFollowers): Subscription {
    this.#ledgers.push({ process, read });
    return { stop: async () => {} };
  }

  publish(subject: string, body: JsonObject, messageId?: string): void {
    const message: Message = { subject, body, fate: 'held' };
    const storedAtMs = EPOCH + this.#world.now;
    this.messages.push(message);
    this.#deliver(message, {
      subject,
      storedAtMs,
      id: `${storedAtMs}-${++this.#seq}`,
      payload: Buffer.from(JSON.stringify(body)),
      header: (name) => (name === 'Nats-Msg-Id' ? messageId : undefined),
    });
  }

  wipe(): void {
    this.#seq = 0;
    for (const message of this.messages) if (message.fate === 'held') message.fate = 'wiped';
  }

  #deliver(message: Message, incoming: Incoming): void {
    const world = this.#world;
    if (message.fate !== 'held') return;
    world.after(REDELIVER_AFTER_MS, () => this.#deliver(message, incoming));
    this.#ledgers = this.#ledgers.filter(({ process }) => process.alive);
    if (this.#ledgers.length === 0) return;
    const { process, read } = world.random.pick(this.#ledgers);
    const take = async () => {
      world.trace(`${process.name} takes the message ${incoming.id}`);
      world.count('message delivered');
      await (await read('latest')).find(({ subject }) => subject === message.subject)!.take(incoming);
      if (process.step()) world.send(() => (message.fate = 'taken'));
    };
    world.send(
      () => void take().catch((error: unknown) => world.trace(`It stays: ${String(error)}`)),
      process,
    );
  }
}
