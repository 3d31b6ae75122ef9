// Asks a server for its tools, for the loader. Judging them is the loader's job.
import {
  formatDuration,
  json,
  nestsDeeperThan,
  LIMITS,
  UserError,
  wellFormed,
  type Json,
  type McpServer,
} from '@belay/contracts';
import { isJSONRPCResultResponse } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { createToolDispatcher } from '../http/exchange.ts';
import { Logins } from '../http/oauth.ts';
import { Secrets } from '../secrets/secrets.ts';
import { addressOf, type Surroundings } from './address.ts';
import { describeFailure, NO_TIMEOUT, openSession, type Session } from './session.ts';

const MAX_PAGES = 1000;
const MAX_MEBIBYTES = LIMITS.mcpListBytes / 2 ** 20;

export interface ListedTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: Json;
}

/** Takes any entry, so that an odd one spoils no other. Annotations prove nothing, and are dropped. */
const listedTool = z
  .object({
    name: z.string().catch(''),
    description: z.string().catch(''),
    inputSchema: json.refine((schema) => !nestsDeeperThan(schema, LIMITS.nesting)).catch(null),
  })
  .catch({ name: '', description: '', inputSchema: null });

const page = z.object({ entries: z.array(listedTool), nextCursor: z.string().nullish() });

/** Throws a UserError that gives the cause as a clause. Neither it nor the tools hold a secret. */
export async function listTools(
  server: McpServer,
  surroundings: Surroundings,
  timeoutMs: number,
): Promise<ListedTool[]> {
  const secrets = new Secrets(surroundings.environment);
  const hidden: string[] = [];
  const signal = AbortSignal.timeout(timeoutMs);
  const dispatcher = createToolDispatcher(surroundings.environment);
  const logins = new Logins(surroundings.environment, dispatcher, secrets);
  let session: Session | undefined;
  try {
    const address = addressOf(server, surroundings, logins, {
      hide: (values) => void hidden.push(...values),
    });
    session = await openSession(address, surroundings.environment, signal);
    return (await readPages(session, signal)).map(({ name, description, inputSchema }) => ({
      name: name.toWellFormed(),
      description: secrets.redactText(description, hidden).toWellFormed(),
      inputSchema: wellFormed(secrets.redact(inputSchema, hidden)),
    }));
  } catch (error) {
    if (signal.aborted) throw new UserError(`it did not answer within ${formatDuration(timeoutMs)}`);
    throw new UserError(secrets.redactText(session?.transport.loss ?? describeFailure(error), hidden));
  } finally {
    await session?.transport.close();
    await dispatcher.destroy();
  }
}

async function readPages(session: Session, signal: AbortSignal): Promise<ListedTool[]> {
  hideEntriesFromSdk(session);
  const tools: ListedTool[] = [];
  let bytes = 0;
  let params = {};
  for (let count = 0; count < MAX_PAGES; count++) {
    const request = { method: 'tools/list', params };
    const { entries, nextCursor } = await session.client.request(request, page, {
      signal,
      timeout: NO_TIMEOUT,
    });
    bytes += Buffer.byteLength(JSON.stringify(entries));
    if (tools.length + entries.length > LIMITS.mcpTools)
      throw new Error(`it lists more than ${LIMITS.mcpTools} tools`);
    if (bytes > MAX_MEBIBYTES * 2 ** 20) throw new Error(`its list is larger than ${MAX_MEBIBYTES} MiB`);
    tools.push(...entries);
    // An empty cursor is a cursor.
    if (typeof nextCursor !== 'string') return tools;
    params = { cursor: nextCursor };
  }
  throw new Error(`its list has more than ${MAX_PAGES} pages`);
}

/** The SDK refuses a whole page for one malformed tool, whatever schema it is given. */
function hideEntriesFromSdk({ transport }: Session): void {
  const deliver = transport.onmessage;
  // oxlint-disable-next-line unicorn/prefer-add-event-listener -- a transport is no EventTarget
  transport.onmessage = (message: Parameters<NonNullable<typeof deliver>>[0]): void => {
    if (!isJSONRPCResultResponse(message)) return deliver?.(message);
    deliver?.({ ...message, result: { ...message.result, tools: [], entries: message.result.tools } });
  };
}
