// Today's build against each recorded release. Never edit a record to make this pass: users hold such stores.
import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FORMAT_VERSION } from '@belay/contracts';
import { openSqliteStore } from '@belay/store';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { api, eventsOf, ROOT, SHARED_POSTGRES, until } from '../support/belay.ts';
import { loadStore, schemaOf } from './dump.ts';
import { BUILT_TYPES, standInProgram } from './sdk-types.ts';
import { breakingChanges, eventShapes, httpShapes } from './shapes.ts';
import { createWorld, REPORT } from './world.ts';

const RELEASES = join(import.meta.dirname, 'releases');
const versions = readdirSync(RELEASES);

function scratchFolder() {
  // Inside the repository, where the compiler finds node_modules.
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const scratch = mkdtempSync(join(ROOT, '.cache', 'compat-'));
  onTestFinished(() => rmSync(scratch, { recursive: true, force: true }));
  return scratch;
}

describe.each(versions)('what release %s left', (version) => {
  const folder = join(RELEASES, version);
  const read = (file) => readFileSync(join(folder, file), 'utf8');
  const { tellerKey, namingKey, erasedRunId, parcel, ...runs } = JSON.parse(read('facts.json'));
  let world, belay, verified;

  beforeAll(async () => {
    world = await createWorld({ stalled: false });
    const { project } = world;
    loadStore(folder, join(project.dataDir, 'events.db'));
    if (namingKey) writeFileSync(join(project.dataDir, 'naming.key'), namingKey, { mode: 0o600 });
    if (SHARED_POSTGRES) expect(await project.belay(['store', 'copy'])).toMatchObject({ code: 0 });
    verified = await project.belay(['verify', '--json', '--public-key', join(folder, 'signer.pub')]);
    // The private key is gone, so sealing goes on as after any lost key.
    const fresh = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
    writeFileSync(join(project.dataDir, 'signing.key'), fresh + read('signer.pub'));
    belay = await project.serve();
  });
  afterAll(() => world.close());

  async function decide({ runId }, decision) {
    const pending = await until(async () => (await belay.get(`/api/approvals?runId=${runId}`)).approvals[0]);
    const seen = pending.laterMessages?.at(-1).id;
    await belay.post(`/api/approvals/${pending.approvalId}`, { decision, seen });
  }

  test('its store verifies under its public key', () => {
    expect(JSON.parse(verified.stdout)).toMatchObject({ ok: true, pinned: true, unsealed: 0 });
  });

  test('its runs read as they did, with its key', async () => {
    const teller = api(belay.url, tellerKey);
    for (const run of [runs.ended, runs.large, runs.cancelled, runs.waiting])
      expect(await teller.trajectory(run.runId)).toMatchObject(run);
    const [{ refs }] = eventsOf(await teller.trajectory(runs.large.runId), 'tool_result');
    expect(await teller.get(`/api/agent-runs/${runs.large.runId}/content/${refs.result.hash}`)).toBe(REPORT);
    const resent = { definition: 'clerk', id: 'large', intent: 'report 0' };
    expect(await teller.submit(resent)).toMatchObject(runs.large);
  });

  test('its runs can be searched', async () => {
    const found = await belay.get('/api/agent-runs?q=report');
    expect(found.runs.map(({ runId }) => runId)).toContain(runs.large.runId);
    expect(await belay.get('/api/agent-runs?q=10.5&tool=pay')).toMatchObject({ total: 1 });
  });

  // The first release had neither waits nor erasure.
  if (parcel) {
    test('its erased run stays erased, and the run that waits is found by its person and its signal', async () => {
      expect(await belay.request('GET', `/api/agent-runs/${erasedRunId}`)).toMatchObject({ status: 410 });
      await belay.post('/api/signals', { id: 's1', event: 'parcel.arrived', key: '7' });
      expect(await belay.ended(parcel.runId)).toMatchObject({ status: 'completed' });
      const erasure = await belay.post('/api/erasures', { subject: 'u2', dryRun: true });
      expect(JSON.stringify(erasure.runs)).toContain(parcel.runId);
    });
  }

  test('its unfinished runs finish, no write is repeated, and all replay and verify', async () => {
    await decide(runs.waiting, 'approve');
    await decide(runs.writing, 'happened');
    for (const name of ['waiting', 'queued', 'writing', 'reading', 'thinking'])
      expect(await belay.ended(runs[name].runId)).toMatchObject({ intentId: name, status: 'completed' });

    const paid = world.tools.requests.filter(({ path }) => path === '/pay').map(({ body }) => body.amount);
    expect(paid).toEqual([200, 1]);
    const said = world.model.requests.map(({ messages }) =>
      messages.filter(({ role }) => role === 'user').map(({ content }) => content),
    );
    expect(said).toContainEqual(['pay 10.5', 'pay 200', 'pay 1']);
    expect((await belay.get('/api/budgets')).budgets).toMatchObject([{ used: 10.5 + 20 + 200 + 1 }]);
    for (const { runId } of Object.values(runs))
      expect(await belay.get(`/api/agent-runs/${runId}/replay`)).toMatchObject({ difference: null });
    expect(await world.project.belay(['verify'])).toMatchObject({ code: 0 });
  });

  test('a new store has its tables, unless the format has a new number', async () => {
    const file = join(scratchFolder(), 'events.db');
    await (await openSqliteStore(file)).close();
    const database = new Database(file);
    const [now, before] = [schemaOf(database), read('schema.sql')].map((sql) => sql.replace(/\s+/g, ' '));
    database.close();
    const [formatNow, formatBefore] = [now, before].map((sql) => Number(/user_version = (\d+)/.exec(sql)[1]));
    expect(formatNow > formatBefore ? before : now).toBe(before);
  });

  test('its HTTP API and its events have only been added to', async () => {
    const document = await belay.get('/api/openapi.json');
    expect(breakingChanges(JSON.parse(read('http.json')), httpShapes(document))).toEqual([]);
    expect(breakingChanges(JSON.parse(read('events.json')), eventShapes())).toEqual([]);
  });

  test("today's SDK types stand in for its own, and broken ones would not", () => {
    const scratch = scratchFolder();
    cpSync(BUILT_TYPES, scratch, { recursive: true });
    cpSync(join(folder, 'sdk'), join(scratch, 'before/src'), { recursive: true });
    const breaks = {
      method: ['client/run-client.d.ts', /^ *cancelRun\(.*/m, ''],
      parameter: [
        'client/run-client.d.ts',
        'readApproval(approvalId: string',
        "readApproval(approvalId: 'a'",
      ],
      option: ['define-tool.d.ts', 'readonly pool?: string;', ''],
      name: ['index.d.ts', ' Halt,', ''],
    };
    for (const [name, [file, from, to]] of Object.entries(breaks)) {
      cpSync(join(scratch, 'sdk'), join(scratch, name), { recursive: true });
      const path = join(scratch, name, 'src', file);
      writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));
    }
    const files = ['sdk', ...Object.keys(breaks)].map((name) => {
      writeFileSync(join(scratch, `${name}.ts`), standInProgram(scratch, name));
      return `${name}.ts`;
    });
    writeFileSync(
      join(scratch, 'tsconfig.json'),
      JSON.stringify({ extends: join(ROOT, 'tsconfig.json'), files, include: [] }),
    );

    const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
    const { stdout } = spawnSync(process.execPath, [compiler, '--pretty', 'false'], {
      cwd: scratch,
      encoding: 'utf8',
    });
    expect(stdout.match(/^sdk\.ts.*/gm)).toBeNull();
    expect(new Set(stdout.match(/^\w+(?=\.ts)/gm))).toEqual(new Set(Object.keys(breaks)));
  });
});

describe('a store that a later release wrote', () => {
  const later = FORMAT_VERSION + 1;
  const withLaterEvent = (rows) => [
    ...rows,
    [
      rows.length + 1,
      'novelty',
      0,
      '0'.repeat(32),
      'invented',
      JSON.stringify({ type: 'invented', v: later }),
    ],
  ];
  const withLaterSeal = (rows) => [...rows.slice(0, -1), rows.at(-1).with(5, JSON.stringify({ v: later }))];

  test.each([
    ['a later file format', { sql: 'PRAGMA user_version = 999' }, 'is in format 999'],
    ['a later event', { change: withLaterEvent }, `holds events in format ${later}`],
    ['a later seal', { change: withLaterSeal }, `holds events in format ${later}`],
  ])('is refused untouched for %s', async (_, { change, sql = '' }, cause) => {
    const world = await createWorld({ stalled: false });
    onTestFinished(() => world.close());
    const { project } = world;
    project.damaged = true;
    const file = join(project.dataDir, 'events.db');
    loadStore(join(RELEASES, versions[0]), file, change);
    new Database(file).exec(sql).close();
    const before = readFileSync(file);

    const { code, stderr } = await project.belay(['serve'], { BELAY_STORE_URL: undefined });
    const sentence = `${cause} and this Belay reads format \\d+: upgrade Belay\\.$`;
    expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringMatching(sentence)]]);
    expect(readFileSync(file).equals(before)).toBe(true);
  });
});
