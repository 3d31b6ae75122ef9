import type { FastifyRequest } from 'fastify';
import { Problem } from '../http/problem.ts';

export type Request = Pick<FastifyRequest, 'headers' | 'method'>;

/** `SameSite` lets in other ports and subdomains, so the browser must also say that the request comes from the console. */
export function requireSameOrigin({ headers, method }: Request, publicUrl: string | undefined): void {
  const { 'sec-fetch-site': site, origin, host } = headers;
  const onlyReads = method === 'GET' || method === 'HEAD';
  if (site === 'same-origin' || (site === 'none' && onlyReads)) return;
  // Over plain HTTP, browsers send only `Origin`, and only with a request that may change something.
  const isOwn = origin === undefined ? onlyReads : origin === (publicUrl ?? `http://${host}`);
  if (site === undefined && isOwn) return;
  throw new Problem(
    403,
    "A sign-in counts only for requests from the console's own pages. Programs send a key or a token.",
  );
}
