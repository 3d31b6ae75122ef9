// Alerts as the reference library of Standard Webhooks reads them.
import { Webhook } from 'standardwebhooks';
import { expect, it, onTestFinished } from 'vitest';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';
import { webhookSender } from './webhook.ts';

const BODY = JSON.stringify({ text: 'Refund of €5 failed.' });
const BASE64 = Buffer.from('a key that is 32 bytes in length').toString('base64');

async function headersSignedWith(secret: string): Promise<Record<string, string>> {
  const receiver = await startToolServer(() => json({}));
  onTestFinished(() => receiver.close());
  const message = { id: 'alert-1', body: BODY, sentAt: Date.now() };
  const webhook = { url: receiver.url, secret: '${SECRET}' };
  await webhookSender({ SECRET: secret })(webhook, message, AbortSignal.timeout(30_000));
  return receiver.requests[0].headers as Record<string, string>;
}

it.for([
  ['with the prefix', `whsec_${BASE64}`],
  ['in bare base64', BASE64],
  ['in base64 without padding', BASE64.replaceAll('=', '')],
  ['in hex', '0f'.repeat(32)],
])('signs so that the same secret %s verifies, and no other', async ([, secret]) => {
  const headers = await headersSignedWith(secret);
  expect(new Webhook(secret).verify(BODY, headers)).toEqual(JSON.parse(BODY));
  expect(() => new Webhook('b3RoZXIga2V5').verify(BODY, headers)).toThrow('No matching signature');
  expect(() => new Webhook(secret).verify(`${BODY} `, headers)).toThrow('No matching signature');
});

it.for([BASE64, 'not base64!'])('verifies for a receiver that takes %s as raw text', async (secret) => {
  const headers = await headersSignedWith(secret);
  expect(new Webhook(secret, { format: 'raw' }).verify(BODY, headers)).toEqual(JSON.parse(BODY));
});

it('gives a secret that can be read in only one way one signature', async () => {
  for (const secret of [`whsec_${BASE64}`, 'not base64!']) {
    expect((await headersSignedWith(secret))['webhook-signature']).toMatch(/^v1,\S+$/);
  }
});

it('ignores the line break that ends a secret read from a file', async () => {
  for (const secret of [BASE64, `whsec_${BASE64}`]) {
    expect(new Webhook(secret).verify(BODY, await headersSignedWith(`${secret}\n`))).toEqual(
      JSON.parse(BODY),
    );
  }
});
