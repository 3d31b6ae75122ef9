// A connection for requests to other people's services. It never reconnects or buffers, so that its user can
// know whether a request was sent.
import { requestSubjectProblem, UserError } from '@belay/contracts';
import {
  connect,
  createInbox,
  errors,
  headers as newHeaders,
  type Msg,
  type NatsConnection,
} from '@nats-io/transport-node';
import { parseAddress } from './address.ts';
import type { NatsFiles } from './options.ts';
import { securityOf } from './security.ts';
import { subjects } from './subjects.ts';

const DIAL_TIMEOUT_MS = 10_000;
const PING_INTERVAL_MS = 5_000;
const NO_RESPONDERS = 503;

export type Heard =
  | { readonly is: 'reply'; readonly data: Uint8Array; readonly header: (name: string) => string }
  /** No service got the request. */
  | { readonly is: 'no_responder' | 'forbidden' }
  | { readonly is: 'closed' };

export interface Request {
  readonly subject: string;
  readonly headers: readonly (readonly [name: string, value: string])[];
  readonly payload: string;
}

/** The passwords and tokens in a URL. Throws a UserError if it is malformed. */
export function secretsInNatsUrl(url: string): string[] {
  const { pass, token } = parseAddress(url).credentials;
  return [pass, token].filter((secret) => secret !== undefined);
}

export class RequestLine {
  readonly #connection: NatsConnection;
  /** Under the services' own prefix, which the documented permissions hide from other users. */
  readonly #inbox = createInbox(`${subjects.inboxes}.tools`);
  readonly #waiting = new Map<string | symbol, { subject: string; hear: (heard: Heard) => void }>();
  #sent = 0;
  #deaf = false;

  private constructor(connection: NatsConnection) {
    this.#connection = connection;
    connection.subscribe(`${this.#inbox}.*`, {
      callback: (refusal, message) => (refusal ? void (this.#deaf = true) : this.#receive(message)),
    });
    void this.#followStatus();
    void connection.closed().then(() => this.#waiting.forEach(({ hear }) => hear({ is: 'closed' })));
  }

  /** Throws a UserError where waiting would not help. */
  static async open(url: string, files?: NatsFiles): Promise<RequestLine> {
    const address = parseAddress(url);
    const where = `NATS at ${address.servers.join(', ')}`;
    const reach = { servers: [...address.servers], ...securityOf(address, files) };
    const patience = { reconnect: false, timeout: DIAL_TIMEOUT_MS, pingInterval: PING_INTERVAL_MS };
    try {
      return new RequestLine(await connect({ ...reach, ...patience, name: 'belay tools' }));
    } catch (cause) {
      if (cause instanceof errors.AuthorizationError)
        throw new UserError(`${where} refused the credentials.`);
      throw new Error(`${where} could not be reached`, { cause });
    }
  }

  get isUsable(): boolean {
    return !this.#deaf && !this.#connection.isClosed();
  }

  /** Throws unless the server still answers, and lets replies through. */
  async confirm(): Promise<void> {
    const closed = Symbol('closed');
    const lost = new Promise<never>((_resolve, reject) => {
      this.#waiting.set(closed, {
        subject: '',
        hear: () => reject(new Error('the connection to NATS was lost')),
      });
    });
    await Promise.race([this.#connection.flush(), lost]).finally(() => this.#waiting.delete(closed));
    if (!this.#deaf) return;
    throw new UserError(
      `NATS does not let this user subscribe to ${subjects.inboxes}.tools.>, where replies come.`,
    );
  }

  /** Has sent nothing if it throws. `hear` gets all that follows, until the function returned is called. */
  send({ subject, headers, payload }: Request, hear: (heard: Heard) => void): () => void {
    const problem = requestSubjectProblem(subject);
    if (problem !== undefined) throw new UserError(`its subject cannot be used: ${problem}.`);
    const reply = `${this.#inbox}.${++this.#sent}`;
    const written = newHeaders();
    for (const [name, value] of headers) written.set(name, value);
    this.#connection.publish(subject, payload, { reply, headers: written });
    this.#waiting.set(reply, { subject, hear });
    return () => void this.#waiting.delete(reply);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #receive({ subject, data, headers }: Msg): void {
    const isUnheard = headers?.code === NO_RESPONDERS && data.length === 0;
    const header = (name: string): string => headers?.get(name) ?? '';
    this.#waiting.get(subject)?.hear(isUnheard ? { is: 'no_responder' } : { is: 'reply', data, header });
  }

  async #followStatus(): Promise<void> {
    for await (const status of this.#connection.status()) {
      if (status.type !== 'error' || !(status.error instanceof errors.PermissionViolationError)) continue;
      const { subject } = status.error;
      // Each refusal is of one message. Earlier ones may have gone through before the permissions changed.
      [...this.#waiting.values()].findLast((it) => it.subject === subject)?.hear({ is: 'forbidden' });
    }
  }
}
