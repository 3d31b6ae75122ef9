import type { Logger } from '@belay/contracts';
import { type ClusterInfo, JetStreamApiError } from '@nats-io/jetstream';
import { errors, type NatsConnection } from '@nats-io/transport-node';

/** About as long as an election takes, during which no other node would do better. */
const PATIENCE_MS = 5_000;

const CLUSTER_UNAVAILABLE = 10008;

/** A refusal would be the same on any node. */
function isSilence(error: unknown): boolean {
  if (error instanceof JetStreamApiError) return error.code === CLUSTER_UNAVAILABLE;
  // The client does not export the class by which it says that nobody listens.
  return (
    error instanceof errors.TimeoutError || (error instanceof Error && error.name === 'JetStreamNotEnabled')
  );
}

/** Leaves a node that is cut off from its peers. It still answers pings, so the client alone would stay for ever. */
export class NodeWatch {
  readonly #connection: NatsConnection;
  readonly #logger: Logger;
  #failingSince: number | undefined;

  constructor(connection: NatsConnection, logger: Logger) {
    this.#connection = connection;
    this.#logger = logger;
  }

  /** JetStream has answered, or the connection is new. */
  reset(): void {
    this.#failingSince = undefined;
  }

  /** A node without peers still describes its own copy of a stream, but knows of no leader. */
  noteStream(cluster: ClusterInfo | undefined): void {
    if (cluster?.name && !cluster.leader) this.#noteSilence();
    else this.reset();
  }

  noteFailure(error: unknown): void {
    if (isSilence(error)) this.#noteSilence();
  }

  #noteSilence(): void {
    const now = performance.now();
    this.#failingSince ??= now;
    if (now - this.#failingSince < PATIENCE_MS) return;
    this.reset();
    // It fails only on a connection that is closing.
    this.#moveOn().catch(() => undefined);
  }

  async #moveOn(): Promise<void> {
    const current = this.#connection.getServer();
    const all = this.#connection.getServers().map(({ listen }) => listen);
    const others = all.filter((server) => server !== current);
    if (current === '' || others.length === 0) return;
    this.#logger.warn({}, `JetStream does not answer on ${current}; trying another node.`);
    // Left to itself, the client may dial the same node first.
    this.#connection.setServers(others);
    await this.#connection.reconnect().finally(() => this.#connection.setServers(all));
  }
}
