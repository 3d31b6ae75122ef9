// A bare NATS client, as any program in any language would be.
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { until } from '../support/belay.ts';

export async function bareClient(url, options = {}) {
  const connection = await connect({
    servers: url,
    reconnectTimeWait: 50,
    maxReconnectAttempts: -1,
    ...options,
  });
  const manager = await jetstreamManager(connection);

  /** Every message that a stream holds on a subject, in order. */
  async function stored(stream, subject) {
    const found = [];
    for (let seq = 1; ;) {
      const message = await manager.streams.getMessage(stream, { seq, next_by_subj: subject });
      if (message === null) return found;
      found.push({ subject: message.subject, body: message.json(), id: message.header.get('Nats-Msg-Id') });
      seq = message.seq + 1;
    }
  }

  /** The same, once there are `count`. The stream may be missing for a while. */
  const atLeast = (stream) => (subject, count) =>
    until(async () => {
      const found = await stored(stream, subject).catch(() => []);
      return found.length >= count && found;
    }, `${count} messages on ${subject}`);

  return {
    connection,
    manager,
    send: (definition, body) =>
      manager
        .jetstream()
        .publish(
          `belay.intents.${definition}`,
          typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
        ),
    outcomes: atLeast('BELAY_OUTCOMES'),
    events: atLeast('BELAY_EVENTS'),
    intentsTaken: () =>
      until(
        async () => (await manager.streams.info('BELAY_INTENTS')).state.messages === 0,
        'an empty stream',
      ),
    close: () => connection.close(),
  };
}

export const agents = (...names) =>
  Object.fromEntries(names.map((name) => [`agents/${name}.yaml`, { name, instructions: 'Help.' }]));
