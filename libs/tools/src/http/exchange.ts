// One request and its response, with certain knowledge of whether the request was written.
import { LIMITS, type Environment } from '@belay/contracts';
import { createDispatcher } from '@belay/outbound';
import type { Dispatcher } from 'undici';
import type { Attempt } from '../attempt.ts';
import type { HttpRequest } from './request.ts';

export interface HttpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** Undefined if it was past the limit, or cut off. */
  readonly body: Buffer | undefined;
}

export type Exchange =
  | { readonly end: 'answered'; readonly response: HttpResponse }
  | { readonly end: 'unsent' | 'lost'; readonly error: Error };

/** Far below any server's own: a write on a socket that the server is closing has an unknown effect. */
const IDLE_MS = 1000;
/** About when the system itself gives up. Frees a socket stuck in a handshake that its call has left. */
const CONNECT_MS = 120_000;
/** Node's own 250 ms for each of a host's addresses is less than a round trip to some. */
const ADDRESS_MS = 1000;

export function createToolDispatcher(environment: Environment): Dispatcher {
  return createDispatcher(environment, {
    keepAliveTimeout: IDLE_MS,
    keepAliveMaxTimeout: IDLE_MS,
    headersTimeout: 0,
    bodyTimeout: 0,
    connect: { timeout: CONNECT_MS, autoSelectFamilyAttemptTimeout: ADDRESS_MS },
  });
}

export function headerOf({ headers }: HttpResponse, name: string): string {
  const value = headers[name];
  return (Array.isArray(value) ? value[0] : value) ?? '';
}

export function exchange(
  dispatcher: Dispatcher,
  request: HttpRequest,
  attempt: Pick<Attempt, 'begin' | 'hangUp'>,
): Promise<Exchange> {
  return new Promise((resolve) => {
    let written: Dispatcher.DispatchController | undefined;
    let head: Omit<HttpResponse, 'body'> | undefined;
    const chunks: Buffer[] = [];
    let bytes = 0;

    const hangUp = (): void => written?.abort(new Error('the call was interrupted'));
    const finish = (result: Exchange): void => {
      attempt.hangUp.removeEventListener('abort', hangUp);
      resolve(result);
    };
    attempt.hangUp.addEventListener('abort', hangUp, { once: true });

    dispatcher.dispatch(request, {
      // Undici calls this on a connected socket, in the same tick as it writes, and writes nothing if it throws.
      onRequestStart(controller): void {
        if (written) throw new Error('the connection was reset');
        attempt.begin();
        written = controller;
      },
      onResponseStart(_controller, status, headers): void {
        if (status >= 200) head = { status, headers };
      },
      onResponseData(controller, chunk): void {
        bytes += chunk.length;
        if (bytes <= LIMITS.toolResultBytes) chunks.push(chunk);
        else controller.abort(new Error('the response is too large'));
      },
      onResponseEnd(): void {
        const body = bytes <= LIMITS.toolResultBytes ? Buffer.concat(chunks) : undefined;
        if (head) finish({ end: 'answered', response: { ...head, body } });
        else finish({ end: 'lost', error: new Error('the response had no status') });
      },
      onResponseError(_controller, error): void {
        // A refusal stands without its body. A success whose result was cut off is for the caller to settle.
        if (head && (head.status >= 300 || bytes > LIMITS.toolResultBytes)) {
          finish({ end: 'answered', response: { ...head, body: undefined } });
        } else finish({ end: written ? 'lost' : 'unsent', error });
      },
    });
  });
}
