// Imported at the first call of an MCP tool, since the SDK is slow to load.
import type { JsonObject, McpConnection, ToolOutcome } from '@belay/contracts';
import type { Attempt } from '../attempt.ts';
import { markNumbers } from '../bare-numbers.ts';
import type { Logins } from '../http/oauth.ts';
import { addressOf, type Surroundings } from './address.ts';
import { Connections, type Connection } from './connections.ts';
import { needsNewConnection, outcomeOfError, outcomeOfResult, outcomeOfUnsent } from './outcome.ts';
import { NO_TIMEOUT, type Session } from './session.ts';

interface Call {
  readonly name: string;
  readonly input: JsonObject;
  readonly attempt: Attempt;
}

interface Delivery {
  readonly outcome: ToolOutcome;
  /** No tool got the call, and a new connection may do better. */
  readonly resend?: boolean;
}

export class McpTools {
  readonly #surroundings: Surroundings;
  readonly #logins: Logins;
  readonly #connections: Connections;

  constructor(surroundings: Surroundings, logins: Logins) {
    this.#logins = logins;
    this.#surroundings = surroundings;
    this.#connections = new Connections(surroundings.environment);
  }

  async perform({ server, tool }: McpConnection, input: JsonObject, attempt: Attempt): Promise<ToolOutcome> {
    const address = addressOf(server, this.#surroundings, this.#logins, attempt);
    // Asked for now, a token that is refused or late is a sure failure with its own cause.
    if ('url' in address) await address.login?.token();
    const send = (): Promise<Delivery> => {
      const connection = this.#connections.to(address);
      return connection.during(() => deliver(connection, { name: tool, input, attempt }));
    };
    const first = await send();
    return first.resend && !attempt.signal.aborted ? (await send()).outcome : first.outcome;
  }

  close(): Promise<void> {
    return this.#connections.close();
  }
}

async function deliver(connection: Connection, { name, input, attempt }: Call): Promise<Delivery> {
  const { toolName, args, hangUp, idempotencyKey } = attempt;
  let session: Session;
  try {
    session = await connection.session;
  } catch (error) {
    return { outcome: outcomeOfUnsent(toolName, error) };
  }
  if (await connection.health.isHung()) {
    connection.retire();
    return { outcome: outcomeOfUnsent(toolName, 'it has stopped answering'), resend: true };
  }
  const { loss } = session.transport;
  if (loss !== undefined) return { outcome: outcomeOfUnsent(toolName, loss), resend: true };
  const marked = markNumbers(input, args);
  attempt.begin();
  try {
    const call = session.client.callTool(
      { name, arguments: marked, _meta: { 'belay/idempotencyKey': idempotencyKey } },
      // Given the pinned schema, the SDK neither lists the tools again nor repeats the call.
      {
        signal: hangUp,
        timeout: NO_TIMEOUT,
        toolDefinition: { name, inputSchema: { ...input, type: 'object' } },
      },
    );
    return { outcome: outcomeOfResult(toolName, await connection.health.watch(session, attempt, call)) };
  } catch (error) {
    const resend = needsNewConnection(error);
    if (resend) connection.retire();
    return { outcome: outcomeOfError(toolName, error, session.transport.loss), resend };
  }
}
