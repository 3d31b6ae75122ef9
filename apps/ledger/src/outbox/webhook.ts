// Requests follow the Standard Webhooks specification, so that its libraries can verify them.
import { createHmac } from 'node:crypto';
import { messageOf, resolveVariables, type AlertSpec, type Environment } from '@belay/contracts';
import type { Fetch } from '@belay/outbound';

export interface WebhookMessage {
  readonly id: string;
  readonly body: string;
  readonly sentAt: number;
}

/** Gives the receiver's status. Throws one sentence, with no secret in it, if there is none. */
export type SendWebhook = (
  webhook: AlertSpec['webhook'],
  message: WebhookMessage,
  signal: AbortSignal,
) => Promise<number>;

const ENCODED_SECRET = 'whsec_';
const BASE64 = /^[A-Za-z0-9+/]{2,}={0,2}$/;

export function webhookSender(environment: Environment): SendWebhook {
  let sender: Promise<Fetch> | undefined;
  return async (webhook, { id, body, sentAt }, signal) => {
    const address = resolveVariables(webhook.url, environment);
    if (!URL.canParse(address)) throw new Error('The URL of an alert is not valid.');
    const url = new URL(address);
    const timestamp = String(Math.floor(sentAt / 1000));
    const secret = resolveVariables(webhook.secret ?? '', environment);
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      ...(secret && { 'webhook-signature': sign(secret, `${id}.${timestamp}.${body}`) }),
      ...takeCredentials(url),
    };
    try {
      // Undici is slow to import, and many ledgers send no alert.
      const fetch = await (sender ??= import('@belay/outbound').then((it) => it.createFetch(environment)));
      const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
      await response.body?.cancel();
      return response.status;
    } catch (error) {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      throw new Error(`The webhook at ${url.host} could not be reached: ${messageOf(cause)}`, {
        cause: error,
      });
    }
  };
}

/** A receiver accepts any one of the header's signatures. */
function sign(secret: string, content: string): string {
  return keysOf(secret)
    .map((key) => `v1,${createHmac('sha256', key).update(content).digest('base64')}`)
    .join(' ');
}

/** The libraries decode a secret even without its prefix, unless they are told that it is raw. Either may be meant. */
function keysOf(secret: string): Buffer[] {
  if (secret.startsWith(ENCODED_SECRET)) return [Buffer.from(secret.slice(ENCODED_SECRET.length), 'base64')];
  const raw = Buffer.from(secret);
  return BASE64.test(secret.trim()) ? [raw, Buffer.from(secret, 'base64')] : [raw];
}

/** `fetch` refuses a URL with credentials in it, and would quote them in its error. */
function takeCredentials(url: URL): { authorization?: string } {
  if (url.username === '' && url.password === '') return {};
  const pair = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  url.username = url.password = '';
  return { authorization: `Basic ${Buffer.from(pair).toString('base64')}` };
}
