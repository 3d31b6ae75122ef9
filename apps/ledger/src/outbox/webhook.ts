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
      ...(secret && { 'webhook-signature': `v1,${sign(secret, `${id}.${timestamp}.${body}`)}` }),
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

function sign(secret: string, content: string): string {
  const key = secret.startsWith(ENCODED_SECRET)
    ? Buffer.from(secret.slice(ENCODED_SECRET.length), 'base64')
    : secret;
  return createHmac('sha256', key).update(content).digest('base64');
}

/** `fetch` refuses a URL with credentials in it, and would quote them in its error. */
function takeCredentials(url: URL): { authorization?: string } {
  if (url.username === '' && url.password === '') return {};
  const pair = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  url.username = url.password = '';
  return { authorization: `Basic ${Buffer.from(pair).toString('base64')}` };
}
