import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem, sendProblem } from './problem.ts';

const PREFLIGHT_LASTS_SECONDS = 7200;

/** Only the routes of sessions are. A page could not keep a key secret. */
export function isForPages(url: string): boolean {
  return /^\/api\/chat($|[/?])/.test(url);
}

/** A hook that lets the pages of these origins call the chat. It runs first, so that they can read a refusal too. */
export function allowOrigins(
  origins: readonly string[],
): (request: FastifyRequest, reply: FastifyReply, next: () => void) => void {
  return ({ url, method, headers }, reply, next) => {
    if (!isForPages(url)) return next();
    const { origin } = headers;
    const isListed = origin !== undefined && origins.includes(origin);
    void reply.headers({
      vary: 'origin',
      ...(isListed && {
        'access-control-allow-origin': origin,
        'access-control-expose-headers': 'retry-after',
      }),
    });
    if (method !== 'OPTIONS' || origin === undefined) return next();
    if (!isListed) {
      const detail = `The Origin ${JSON.stringify(origin)} is not among BELAY_CORS_ORIGINS.`;
      return sendProblem(reply, new Problem(403, detail));
    }
    void reply
      .code(204)
      .headers({
        'access-control-allow-methods': 'GET, POST',
        'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
        'access-control-max-age': PREFLIGHT_LASTS_SECONDS,
      })
      .send();
  };
}
