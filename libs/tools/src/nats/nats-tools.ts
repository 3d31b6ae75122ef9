// Imported at the first call of a NATS tool, so that an embedded runtime starts without the client.
import { natsFilesIn } from '@belay/bus';
import { RequestLine, secretsInNatsUrl, type Request } from '@belay/bus/nats-requests';
import {
  resolveVariables,
  UserError,
  type Environment,
  type JsonObject,
  type NatsConnection,
  type ToolOutcome,
} from '@belay/contracts';
import { describeError, failed, UnstartedError, type Attempt } from '../attempt.ts';
import { markNumbers } from '../bare-numbers.ts';
import { fillHeaders } from '../http/headers.ts';
import { jsonOf } from '../http/placed.ts';
import { jsonReplies, nestReplies, type Replies } from './replies.ts';

const OWN_URL = '${BELAY_NATS_URL}';
const MAX_LINES = 64;

export class NatsTools {
  readonly #environment: Environment;
  /** By URL. */
  readonly #lines = new Map<string, Promise<RequestLine>>();

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  async perform(connection: NatsConnection, input: JsonObject, attempt: Attempt): Promise<ToolOutcome> {
    const url = resolveVariables(connection.url ?? OWN_URL, this.#environment);
    attempt.hide(secretsInNatsUrl(url));
    const subject = resolveVariables(connection.subject, this.#environment);
    const data = markNumbers(input, attempt.args);
    const isNest = connection.format === 'nest';
    const request: Request = {
      subject,
      headers: [
        ...fillHeaders(connection.headers, attempt, this.#environment),
        ['Idempotency-Key', attempt.idempotencyKey],
      ],
      // Without an id, Nest would take the message for an event, and not answer.
      payload: jsonOf(isNest ? { pattern: subject, data, id: attempt.idempotencyKey } : data),
    };
    const line = await this.#confirmedLine(url).catch((error: unknown) => {
      throw new UnstartedError(describeError(error), !(error instanceof UserError));
    });
    return ask(line, request, isNest ? nestReplies() : jsonReplies, attempt);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#lines.values()].map(async (line) => (await line).close()));
  }

  /** A request written to a dead connection would have an unknown effect, which one round trip mostly avoids. */
  async #confirmedLine(url: string): Promise<RequestLine> {
    const known = this.#lines.get(url);
    let line = known && (await known);
    if (!line?.isUsable) {
      void line?.close();
      // Another call may have replaced it meanwhile.
      const latest = this.#lines.get(url);
      line = await (latest !== undefined && latest !== known ? latest : this.#open(url));
    }
    await line.confirm();
    return line;
  }

  #open(url: string): Promise<RequestLine> {
    if (!this.#lines.has(url) && this.#lines.size >= MAX_LINES)
      throw new UserError(`an executor connects to at most ${MAX_LINES} NATS URLs.`);
    // Belay's own credentials go to no other server.
    const files = url === this.#environment.BELAY_NATS_URL ? natsFilesIn(this.#environment) : undefined;
    const opening = RequestLine.open(url, files);
    this.#lines.set(url, opening);
    opening.catch(() => this.#lines.delete(url));
    return opening;
  }
}

async function ask(
  line: RequestLine,
  request: Request,
  read: Replies,
  attempt: Attempt,
): Promise<ToolOutcome> {
  const { toolName, hangUp } = attempt;
  const { subject } = request;
  const unanswered = (why: string): ToolOutcome => ({
    status: 'unknown',
    error: `The request of ${toolName} was sent but not answered: ${why}`,
  });
  let finish: (outcome: ToolOutcome) => void;
  const finished = new Promise<ToolOutcome>((resolve) => (finish = resolve));
  let stopListening: () => void;
  const end = (outcome: ToolOutcome | undefined): void => {
    if (outcome === undefined) return;
    stopListening();
    finish(outcome);
  };
  attempt.begin();
  try {
    stopListening = line.send(request, (heard) => {
      if (heard.is === 'reply') end(read(heard));
      else if (heard.is === 'closed') end(unanswered('the connection to NATS was lost'));
      else if (heard.is === 'no_responder') end(failed(`No service listens on ${subject}.`, true));
      else end(failed(`NATS does not let this executor publish on ${subject}.`));
    });
  } catch (error) {
    attempt.turnedAway();
    throw error;
  }
  const onHangUp = (): void => end(unanswered('the call was interrupted'));
  hangUp.addEventListener('abort', onHangUp, { once: true });
  return finished.finally(() => hangUp.removeEventListener('abort', onHangUp));
}
