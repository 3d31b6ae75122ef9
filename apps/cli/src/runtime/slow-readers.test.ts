// The real ledger and gateway, and clients that stop reading a large run.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createLocalBus } from '@belay/bus';
import { ANN, pin } from '@belay/core/testing';
import { verifyExport } from '@belay/evidence';
import { createHttpApplication, GatewayModule } from '@belay/gateway';
import { Ledger } from '@belay/ledger';
import { PlatformModule, systemClock } from '@belay/service';
import { temporaryStore } from '@belay/store/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../../../test/support/controllers.ts';
import { signingFor } from './signing.ts';

const MOST_BUFFERED = 400_000;
const LARGE_EVENTS = 45;
const LONG_TEXT = '"é😀\n'.repeat(700_000);

class Root {
  readonly name = 'root';
}

/** An ended run with 9 MB of events, and a value of 7 MB that is kept by reference. */
async function largeRun() {
  const { store, folder } = await temporaryStore();
  const logger = { debug() {}, info() {}, warn() {}, error: console.error };
  const bus = createLocalBus({ logger });
  const closing = new AbortController().signal;
  const platform = { bus, logger, closing, clock: systemClock, uniqueId: randomUUID };
  const signing = signingFor({
    dataDir: folder,
    signingKeyFile: join(folder, 'key.pem'),
    sealEveryMs: 60_000,
  });
  const options = {
    store,
    signing,
    projectionsFile: join(folder, 'p.db'),
    wakeupsFile: join(folder, 'w.db'),
    mostActiveRuns: 9,
  };
  const ledger = await Ledger.open(platform, options);
  onTestFinished(() => ledger.close());
  await serve(platform, [ledger.module]);
  const bundle = { definitions: [pin().definition], budgets: [], alerts: [] };
  await ledger.definitions.publish({ bundle, actor: ANN });
  const intent = { definition: 'shop', intent: 'Go.', id: 'one' };
  const { runId } = await ledger.runs.submit({ intent, actor: ANN });
  await ledger.runs.cancel({ runId, actor: ANN });
  for (const [index, by] of [...Array(LARGE_EVENTS).fill('x'.repeat(200_000)), LONG_TEXT].entries()) {
    const outcome = { id: `outcome-${index}`, name: 'noted' };
    await ledger.workers.record(runId, { type: 'record_business_outcome', outcome, by });
  }

  const gateway = GatewayModule.register({ adminKey: 'secret', version: '1' });
  const app = await createHttpApplication({
    module: Root,
    imports: [PlatformModule.register(platform), gateway],
  });
  onTestFinished(() => app.close());
  await app.listen(0, '127.0.0.1');
  const url = `${await app.getUrl()}/api/agent-runs/${runId}`;

  /** Reads nothing until the gateway must wait, and then everything. */
  async function readLate(path) {
    const asked = once(app.getHttpServer(), 'request');
    const answered = once(get(url + path, { headers: { authorization: 'Bearer secret' } }), 'response');
    const [[, response], [body]] = await Promise.all([asked, answered]);
    await vi.waitUntil(() => response.writableLength > 0 || response.writableEnded, 30_000);
    const buffered = response.writableLength;
    return { buffered, body: await text(body) };
  }
  return { readLate };
}

test('a client that stops reading leaves little in the gateway, and later gets everything', async () => {
  const { readLate } = await largeRun();

  const trajectory = await readLate('');
  expect.soft(trajectory.buffered).toBeLessThan(MOST_BUFFERED);
  const { events, status } = JSON.parse(trajectory.body);
  expect(status).toBe('cancelled');
  expect(events.map(({ seq }) => seq)).toEqual([...events.keys()]);
  expect(events.filter(({ type }) => type === 'business_outcome')).toHaveLength(LARGE_EVENTS + 1);

  const stream = await readLate('/events');
  expect.soft(stream.buffered).toBeLessThan(MOST_BUFFERED);
  expect(stream.body.match(/^id: \d+$/gm)).toEqual(events.map(({ seq }) => `id: ${seq}`));

  const content = await readLate(`/content/${events.at(-1).refs.by.hash}`);
  expect.soft(content.buffered).toBeLessThan(MOST_BUFFERED);
  expect(JSON.parse(content.body) === LONG_TEXT).toBe(true);

  const exported = await readLate('/export');
  expect.soft(exported.buffered).toBeLessThan(MOST_BUFFERED);
  expect(await verifyExport(exported.body.split('\n'))).toMatchObject({ ok: true, events: events.length });
  expect(JSON.parse((await readLate('/verification')).body)).toMatchObject({ ok: true });
});
