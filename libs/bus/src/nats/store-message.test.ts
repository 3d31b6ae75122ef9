import { expect, test } from 'vitest';
import { storeMessage } from './store-message.ts';

const answering = (answer) => ({ request: async () => ({ data: Buffer.from(JSON.stringify(answer)) }) });

test.each([
  { error: { code: 503, err_code: 10077, description: 'maximum bytes exceeded' }, stream: 'S', seq: 0 },
  { error: { code: 503, description: 'no leader' }, stream: 'S', seq: 0 },
  { error: 'of a shape that nobody foresaw', stream: 'S', seq: 0 },
  { stream: '' },
])('does not take %j for a stored message', async (answer) => {
  await expect(storeMessage(answering(answer), 'subject', '{}')).rejects.toThrow(answer.error?.description);
});
