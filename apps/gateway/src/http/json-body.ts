import { messageOf, parseJson } from '@belay/contracts';
import type { FastifyRequest } from 'fastify';
import { Problem } from './problem.ts';

const JSON_MEDIA_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * Undefined for an empty body of any type. Fastify's own parser refuses `__proto__` and `constructor` keys;
 * here they are data, which is safe because nothing merges a body into another object.
 */
export async function parseJsonBody(request: FastifyRequest, body: Buffer): Promise<unknown> {
  if (body.length === 0) return undefined;
  if (!JSON_MEDIA_TYPE.test(request.headers['content-type'] ?? '')) throw wrongMediaType(request);
  const encoding = request.headers['content-encoding'] ?? 'identity';
  if (encoding !== 'identity') throw new Problem(415, `The body must be sent plain, not as ${encoding}.`);
  const limit = request.routeOptions.config.route?.innerLimit;
  if (limit && body.length > limit.bytes && limit.measure(body) > limit.bytes)
    throw new Problem(413, `The body is larger than the limit of ${limit.bytes} bytes, ${limit.what}.`);
  try {
    return parseJson(utf8.decode(body));
  } catch (error) {
    throw new Problem(400, `The body is not valid JSON: ${messageOf(error)}.`);
  }
}

export function wrongMediaType({ headers }: FastifyRequest): Problem {
  return new Problem(
    415,
    `The Content-Type must be application/json, but is ${headers['content-type'] || 'missing'}.`,
  );
}
