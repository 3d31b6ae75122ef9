// What the end of an exchange proves about a call.
import { asText, waitAskedBy, type ToolOutcome } from '@belay/contracts';
import { errors } from 'undici';
import { describeError, failed } from '../attempt.ts';
import { readBody } from './body.ts';
import { headerOf, type Exchange, type HttpResponse } from './exchange.ts';

const LONGEST_WAIT_MS = 86_400_000;

export function retryAfter(response: HttpResponse): { retryAfterMs?: number } {
  const ms = waitAskedBy(headerOf(response, 'retry-after'), Date.now());
  return ms === undefined ? {} : { retryAfterMs: Math.min(ms, LONGEST_WAIT_MS) };
}

export function mayHaveActed(status: number, method: string): boolean {
  // A server that has taken a POST often answers by pointing at what it made.
  if (status === 302 || status === 303) return method !== 'GET' && method !== 'HEAD';
  return status >= 500 || status === 408 || status === 409;
}

export async function describeResponse(response: HttpResponse): Promise<string> {
  // A redirect's query often carries a signature.
  const location = response.status < 400 ? headerOf(response, 'location').split('?')[0] : '';
  const redirect = location ? `, a redirect to ${location} that was not followed` : '';
  const body = response.body === undefined ? '' : asText((await readBody(response)).result).trim();
  return `HTTP ${response.status}${redirect}${body && `: ${body}`}`;
}

async function classify(response: HttpResponse, method: string): Promise<ToolOutcome> {
  if (response.status < 300) return { status: 'ok', ...(await readBody(response)) };
  const error = await describeResponse(response);
  if (mayHaveActed(response.status, method)) return { status: 'unknown', error, ...retryAfter(response) };
  if (response.status === 429) return { status: 'failed', error, transient: true, ...retryAfter(response) };
  return failed(error);
}

export async function outcomeOf(toolName: string, method: string, sent: Exchange): Promise<ToolOutcome> {
  if (sent.end === 'answered') return classify(sent.response, method);
  const cause = describeError(sent.error);
  if (sent.end === 'lost')
    return { status: 'unknown', error: `The request of ${toolName} was sent but not answered: ${cause}` };
  const isMalformed =
    sent.error instanceof errors.InvalidArgumentError || sent.error instanceof errors.NotSupportedError;
  return failed(`The request of ${toolName} could not be sent: ${cause}`, !isMalformed);
}
