import { randomUUID } from 'node:crypto';
import { describe, it } from 'vitest';
import { startKurrentDouble } from '../../../../test/support/kurrent-double/index.ts';
import { describeEventStore } from '../testing/event-store-contract.ts';
import { openKurrentStore } from './open.ts';

/** Each test gets streams of its own, so the server may hold anything else. */
function withFreshPrefix(url: string) {
  return `${url}${url.includes('?') ? '&' : '?'}streamPrefix=belaytest.${randomUUID().replaceAll('-', '')}.`;
}

describeEventStore('The KurrentDB double without BatchAppend', async () => {
  const double = await startKurrentDouble({ batchAppend: false, writeTimeoutMs: 50 });
  return { open: () => openKurrentStore(double.url), dispose: () => double.stop() };
});

describeEventStore('The KurrentDB double with BatchAppend, shared with others', async () => {
  const double = await startKurrentDouble({ writeTimeoutMs: 50 });
  double.write('run-a', 'noted', 'of another application');
  double.write('run-b', 'noted', 'of another store', { belay: 'run-b' });
  const url = withFreshPrefix(double.url);
  return { open: () => openKurrentStore(url), dispose: () => double.stop() };
});

const realUrl = process.env.BELAY_TEST_KURRENT_URL;
if (realUrl) {
  describeEventStore('The server at BELAY_TEST_KURRENT_URL', async () => {
    const url = withFreshPrefix(realUrl);
    return { open: () => openKurrentStore(url), dispose: async () => {}, shared: true };
  });
} else {
  describe('A real KurrentDB server', () => it.skip('needs BELAY_TEST_KURRENT_URL'));
}
