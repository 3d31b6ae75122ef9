// What the replies to a NATS request prove about a call.
import type { Heard } from '@belay/bus/nats-requests';
import { asText, isJsonObject, LIMITS, type Json, type ToolOutcome } from '@belay/contracts';
import { failed, TOO_LARGE } from '../attempt.ts';
import { decode } from '../http/body.ts';
import { parseResult } from '../http/parse-json.ts';

type Reply = Extract<Heard, { is: 'reply' }>;
/** Reads one reply. Undefined while more are to come. */
export type Replies = (reply: Reply) => ToolOutcome | undefined;

const NO_HANDLER = 'There is no matching message handler defined in the remote service.';

function valueOf({ data, header }: Reply): Json {
  if (data.length > LIMITS.toolResultBytes) return TOO_LARGE;
  const value = decode(Buffer.from(data), header('Content-Type'));
  return typeof value === 'string' && header('Content-Type') === '' ? parseResult(value) : value;
}

/** A service reports whatever its handler threw, even after the handler has acted. */
function answeredWithError(error: string, result: Json): ToolOutcome {
  return { status: 'unknown', error, result };
}

/** The headers are those of NATS's own services API. */
export const jsonReplies: Replies = (reply) => {
  const [message, code] = [reply.header('Nats-Service-Error'), reply.header('Nats-Service-Error-Code')];
  const value = valueOf(reply);
  if (message === '' && code === '') return { status: 'ok', result: value };
  const error = `Error ${code}: ${message} ${asText(value)}`.trim();
  return answeredWithError(error, { code, message, data: value });
};

/** Nest sends a packet for each value that a handler gives, and marks the last one. */
export function nestReplies(): Replies {
  const values: Json[] = [];
  let bytes = 0;
  return (reply) => {
    if (reply.data.length > LIMITS.toolResultBytes)
      return { status: 'unknown', error: 'Its reply is too large to be read.' };
    const packet = valueOf(reply);
    if (!isJsonObject(packet) || !['response', 'err', 'isDisposed'].some((name) => name in packet))
      return { status: 'unknown', error: `Its reply is not in Nest's format: ${asText(packet)}` };
    const { response, err = null, isDisposed } = packet;
    if (err === NO_HANDLER) return failed(err);
    if (err !== null) return answeredWithError(asText(err), err);
    bytes += reply.data.length;
    if (response !== undefined && bytes <= LIMITS.toolResultBytes) values.push(response);
    if (isDisposed !== true) return undefined;
    if (bytes > LIMITS.toolResultBytes) return { status: 'ok', result: TOO_LARGE };
    return { status: 'ok', result: values.length > 1 ? values : (values[0] ?? null) };
  };
}
