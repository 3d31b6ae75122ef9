// Most tampering is judged in this process, by the functions that the command calls; the command itself is run for
// one case of each kind.
import { cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '@belay/contracts';
import { eventIdOf } from '@belay/core';
import { newPrivateKeyPem, parseKeyring, signSeal, verifyExport, verifyStore } from '@belay/evidence';
import { openSqliteStore } from '@belay/store';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, createProject, settingsFor } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { startToolServer, text } from '../support/tool-server.ts';

let model, tools, project, run, other, lines, publicKey, firstKey, readerExport;

const exportOf = async (belay, runId, key = ADMIN_KEY) => {
  const response = await fetch(`${belay.url}/api/agent-runs/${runId}/export`, {
    headers: { authorization: `Bearer ${key}` },
  });
  return (await response.text()).trimEnd().split('\n');
};

/** Edits one event, then makes every hash fit again, as someone without the key could. */
function rechained(events) {
  let prev = null;
  return events.map(({ hash: _old, ...event }) => {
    const forged = { ...event, prev, ...(event.type === 'user_intent' && { intent: 'something else' }) };
    prev = hashOf(forged);
    return { ...forged, hash: prev };
  });
}

beforeAll(async () => {
  model = await startModelServer(({ messages }) =>
    messages.at(-1).role === 'user' ? { calls: [{ name: 'fetch_page', args: {} }] } : { text: 'Done.' },
  );
  tools = await startToolServer(() => text('page '.repeat(60_000)));
  project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/page.yaml': { name: 'fetch_page', effect: 'read', http: { url: tools.url } },
    'agents/reader.yaml': { name: 'reader', tools: ['fetch_page'] },
  });
  const belay = await project.serve();
  other = await belay.run({ definition: 'reader', intent: 'read that' });
  firstKey = JSON.parse((await exportOf(belay, other.runId)).at(-1)).publicKey;
  publicKey = (await project.belay(['signer', '--rotate'])).stdout.trim();
  run = await belay.run({ definition: 'reader', intent: 'read this' });
  lines = (await project.belay(['export', run.runId])).stdout.trimEnd().split('\n');
  const { key } = await belay.post('/api/keys', { name: 'auditor', scopes: ['runs:read'] });
  readerExport = await exportOf(belay, run.runId, key);
  await belay.stop();
});

afterAll(async () => {
  await project.close();
  await Promise.all([model.close(), tools.close()]);
});

describe('an export', () => {
  const verifyFile = (content, ...more) => {
    writeFileSync(join(project.dir, 'run.jsonl'), content);
    return project.belay(['verify', 'run.jsonl', ...more], { BELAY_DATA: 'nowhere' });
  };
  const firstFlaw = async (edited, trusted = [publicKey]) => (await verifyExport(edited, trusted)).flaws[0];

  test('holds the events, then their content, the definition and a seal that names no other run', () => {
    const parsed = lines.map((line) => JSON.parse(line));
    expect(parsed.slice(0, run.events.length)).toEqual(run.events);
    expect(parsed.slice(run.events.length).map(({ type }) => type)).toEqual([
      'content',
      'definition_version',
      'seal_made',
    ]);
    expect(lines.join()).not.toContain(other.runId);
  });

  test('leaves out the definition for a key without admin, and uses the same seal again', async () => {
    expect(readerExport).toEqual(lines.toSpliced(-2, 1));
    expect((await verifyExport(readerExport, [publicKey])).ok).toBe(true);
  });

  test('verifies with no store, also as Windows saves it', async () => {
    const { code, stdout } = await verifyFile(
      `\uFEFF${lines.join('\r\n')}\r\n\r\n`,
      '--public-key',
      publicKey,
    );
    expect(stdout).toContain(`Verified ${run.events.length} events`);
    expect(code).toBe(0);
  });

  test('exits 1 and says where, if it was edited', async () => {
    const { code, stderr } = await verifyFile(lines.join('\n').replace('read this', 'read all'));
    expect(stderr).toContain('line 2: event 1 was changed');
    expect(code).toBe(1);
  });

  test.each([
    ['a dropped event', () => lines.toSpliced(4, 1), 'line 5', 'event 4 is missing'],
    ['a dropped first event', () => lines.slice(1), 'line 1', 'event 0 is missing'],
    ['reordered events', () => lines.toSpliced(3, 2, lines[4], lines[3]), 'line 4', 'out of order'],
    ['a last event cut out', () => lines.toSpliced(run.events.length - 1, 1), 'line 17', 'they end at 13'],
    ['a cut-off tail', () => lines.slice(0, 6), 'line 6', 'no seal follows event 5'],
    ['a stripped seal', () => lines.slice(0, -1), 'line 17', 'no seal follows'],
    ['missing content', () => lines.toSpliced(-3, 1), 'line 9', 'is missing'],
    [
      'changed content',
      () => lines.toSpliced(-3, 1, lines.at(-3).replace('page', 'cage')),
      'line 16',
      'was changed',
    ],
    [
      'another definition',
      () => lines.toSpliced(-2, 1, lines.at(-2).replace('"act"', '"observe"')),
      'line 17',
      'not the definition',
    ],
    ['a line after the seal', () => [...lines, lines[1]], 'line 19', 'after the seal'],
    ['no lines at all', () => [], 'line 0', 'no seal'],
  ])('shows %s', async (_name, edit, where, what) => {
    expect(await firstFlaw(edit())).toEqual({ where, what: expect.stringContaining(what) });
  });

  test('shows a chain recomputed without the key, whatever is done to the seal', async () => {
    const events = rechained(run.events);
    const withSeal = (seal) => [
      ...events.map((it) => JSON.stringify(it)),
      ...lines.slice(events.length, -1),
      JSON.stringify(seal),
    ];
    const hashed = ({ hash: _old, ...seal }) => ({ ...seal, hash: hashOf(seal) });
    const seal = JSON.parse(lines.at(-1));
    const heads = [[`run-${run.runId}`, events.length - 1, events.at(-1).hash]];
    const forger = parseKeyring(newPrivateKeyPem(), 'a forger');
    const { storeId, reach, at } = seal;
    const resigned = {
      ...signSeal({ storeId, heads, reach }, undefined, at, forger),
      stream: 'seals',
      seq: 0,
      at,
      v: 1,
      prev: null,
    };

    expect((await firstFlaw(withSeal(seal))).what).toContain('the chain was rewritten');
    expect((await firstFlaw(withSeal(hashed({ ...seal, heads })))).what).toContain(
      'signature does not match',
    );
    expect((await firstFlaw(withSeal(hashed(resigned)))).what).toContain('not the pinned key');
  });
});

describe('the SQLite store', () => {
  const OF_RUN = '(SELECT id FROM streams WHERE name = :stream)';

  /** A copy of the data folder, changed by `tamper`. */
  function tampered(tamper) {
    const dir = mkdtempSync(join(project.dir, 'copy-'));
    cpSync(project.dataDir, dir, { recursive: true });
    const database = new Database(join(dir, 'events.db'));
    tamper((sql, values = {}) => database.prepare(sql).run({ stream: `run-${run.runId}`, ...values }), dir);
    database.close();
    return dir;
  }

  async function verified(dir, trusted = [publicKey]) {
    const store = await openSqliteStore(join(dir, 'events.db'));
    const savedSeal = JSON.parse(readFileSync(join(dir, 'last-seal.json'), 'utf8'));
    return verifyStore(store, { trusted, savedSeal }).finally(() => store.close());
  }

  const rewrite = (sql) => {
    for (const event of rechained(run.events)) {
      const values = {
        json: JSON.stringify(event),
        seq: event.seq,
        id: Buffer.from(eventIdOf(event.hash).replaceAll('-', ''), 'hex'),
      };
      sql(`UPDATE records SET json = :json, id = :id WHERE stream = ${OF_RUN} AND revision = :seq`, values);
    }
  };
  const dropLastSeal = (sql) =>
    sql(`DELETE FROM records WHERE position = (SELECT max(position) FROM records WHERE stream = ${OF_RUN})`, {
      stream: 'seals',
    });

  test('verifies whole after an orderly stop, and its key is private', async () => {
    const { code, stdout } = await project.belay(['verify', '--json']);
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, unsealed: 0, signer: publicKey, pinned: true });
    expect(code).toBe(0);
    expect(statSync(join(project.dataDir, 'signing.key')).mode & 0o777).toBe(0o600);
  });

  test('follows a rotation from the old key, and trusts no stranger', async () => {
    const dir = tampered(() => {});
    const stranger = parseKeyring(newPrivateKeyPem(), 'a stranger').trusted;
    expect(firstKey).not.toBe(publicKey);
    expect((await verified(dir, [firstKey])).ok).toBe(true);
    expect((await verified(dir, stranger)).flaws).toEqual([
      { where: 'seals', what: expect.stringContaining('not a trusted key') },
    ]);
  });

  test('exits 1 and says where, if a sealed run was deleted', async () => {
    const dir = tampered((sql) => sql(`DELETE FROM records WHERE stream = ${OF_RUN}`));
    const { code, stderr } = await project.belay(['verify'], { BELAY_DATA: dir });
    expect(stderr).toMatch(
      new RegExp(`run-${run.runId}: seal \\d+ covers events 0 to \\d+, but event \\d+ is gone`),
    );
    expect(code).toBe(1);
  });

  test.each([
    [
      'an edited event',
      (sql) =>
        sql(`UPDATE records SET json = replace(json, 'read this', 'read all') WHERE stream = ${OF_RUN}`),
      'event 1 was changed',
    ],
    [
      'a dropped event',
      (sql) => sql(`DELETE FROM records WHERE stream = ${OF_RUN} AND revision = 4`),
      'event 4 is missing',
    ],
    [
      'reordered events',
      (sql) => {
        for (const seq of [3, 4])
          sql(`UPDATE records SET json = :json WHERE stream = ${OF_RUN} AND revision = :seq`, {
            seq,
            json: JSON.stringify(run.events[7 - seq]),
          });
      },
      'out of order',
    ],
    [
      'a cut-off tail',
      (sql) => sql(`DELETE FROM records WHERE stream = ${OF_RUN} AND revision > 12`),
      'event 14 is gone',
    ],
    [
      'an event hidden from projections',
      (sql) => sql(`UPDATE records SET type = 'x' WHERE stream = ${OF_RUN} AND revision = 9`),
      'filed under another',
    ],
    ['a chain recomputed without the key', rewrite, 'is not the one that seal'],
  ])('shows %s', async (_name, tamper, what) => {
    const { flaws } = await verified(tampered(tamper));
    expect(flaws[0]).toEqual({ where: `run-${run.runId}`, what: expect.stringContaining(what) });
  });

  test.each([
    ['the last seal', dropLastSeal, 'is no longer in the store'],
    [
      'the first seal',
      (sql) => sql(`DELETE FROM records WHERE stream = ${OF_RUN} AND revision = 0`, { stream: 'seals' }),
      'event 0 is missing',
    ],
    [
      'every seal',
      (sql) => sql(`DELETE FROM records WHERE stream = ${OF_RUN}`, { stream: 'seals' }),
      'is no longer in the store',
    ],
  ])('shows that %s was stripped', async (_name, tamper, what) => {
    expect((await verified(tampered(tamper))).flaws[0]).toEqual({
      where: 'seals',
      what: expect.stringContaining(what),
    });
  });

  test.each([
    ['a rewritten run', rewrite, 'does not match seal'],
    ['a store whose last seal is gone', dropLastSeal, 'is no longer in the store'],
  ])('an export does not lend its signature to %s', async (_name, tamper, what) => {
    const dir = tampered((sql, folder) => {
      tamper(sql);
      rmSync(join(folder, 'projections.db'));
    });
    const { code, stdout, stderr } = await project.belay(['export', run.runId], { BELAY_DATA: dir });
    expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(what) });
  });
});
