// Every error leaves as an RFC 9457 problem document.
import { STATUS_CODES } from 'node:http';
import { RefusedError, shorten, type RefusalCode } from '@belay/contracts';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';

export const PROBLEM_MEDIA_TYPE = 'application/problem+json';

export const problemDocument = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
});

/** A detail may quote the request, which can be a megabyte long. */
const DETAIL_LENGTH = 2000;

const STATUS_OF_REFUSAL: Record<RefusalCode, number> = {
  invalid: 400,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  gone: 410,
  unprocessable: 422,
  overloaded: 429,
  internal: 500,
  unavailable: 503,
};

const HEADERS_OF_STATUS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer realm="belay"' },
  429: { 'retry-after': '1' },
  503: { 'retry-after': '1' },
};

/** An answer that is an error. `detail` is one sentence that names the cause. */
export class Problem extends Error {
  override readonly name: string = 'Problem';

  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }

  /** The status says all that a program needs, which is what `about:blank` means. */
  get document(): z.infer<typeof problemDocument> {
    const { status, message } = this;
    const title = STATUS_CODES[status] ?? 'Error';
    return { type: 'about:blank', title, status, detail: shorten(message, DETAIL_LENGTH) };
  }

  /** Undefined for an error that nobody expected. */
  static of(error: unknown): Problem | undefined {
    if (error instanceof RefusedError)
      return new Problem(STATUS_OF_REFUSAL[error.refusal.code], error.message);
    return error instanceof Problem ? error : undefined;
  }
}

export function sendProblem(reply: FastifyReply, { status, document }: Problem): void {
  void reply
    .code(status)
    .headers(HEADERS_OF_STATUS[status] ?? {})
    .type(PROBLEM_MEDIA_TYPE)
    // As bytes, or Fastify appends a charset that this media type does not have.
    .send(Buffer.from(JSON.stringify(document)));
}
