// Policy changes only on purpose: not by a start that fails, a restart, or a copy of an old folder.
import { cpSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { settingsFor, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { agentWith, createScripted } from '../support/scripted.ts';

let scripted, project;
afterEach(() => scripted?.close());

async function begin() {
  scripted = await createScripted();
  ({ project } = scripted);
}

const edit = (instructions, name = 'agent') =>
  project.write({ [`agents/${name}.yaml`]: agentWith(name, { instructions }) });
const settle = (limits, alerts = []) => {
  const budgets = Object.entries(limits).map(([name, limit]) => [name, { limit, per: 'day' }]);
  project.write({
    'belay.yaml': settingsFor(scripted.model, {}, { budgets: Object.fromEntries(budgets), alerts }),
  });
};
const inProject = (path) => join(project.dir, path);
const copyTo = (name) => cpSync(inProject('definitions'), inProject(name), { recursive: true });
const live = async (belay, name = 'agent') =>
  (await belay.request('GET', `/api/definitions/${name}`)).body.definition?.instructions;
const limits = async (belay) =>
  Object.fromEntries((await belay.get('/api/budgets')).budgets.map(({ name, limit }) => [name, limit]));

function storedEvents() {
  const database = new Database(join(project.dataDir, 'events.db'), { readonly: true });
  const count = database.prepare(`SELECT count(*) FROM records WHERE type != 'seal_made'`).pluck().get();
  database.close();
  return count;
}

test('a start that fails changes nothing, whatever the cause', async () => {
  await begin();
  edit('Never published.');
  settle({ money: 900 });
  copyTo('older');
  edit('Good.');
  edit('Newer.', 'extra');
  settle({ money: 5 });
  const belay = await project.serve();
  const before = storedEvents();
  const older = { BELAY_DEFINITIONS: 'older' };

  const taken = await project.belay(['serve'], { ...older, BELAY_PORT: new URL(belay.url).port });
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining('already in use') });
  expect([await live(belay), await live(belay, 'extra')]).toEqual(['Good.', 'Newer.']);
  expect(await limits(belay)).toEqual({ money: 5 });
  await belay.stop();

  mkdirSync(join(project.dataDir, 'admin.key'));
  const keyless = await project.belay(['serve'], { ...older, BELAY_ADMIN_KEY: undefined });
  expect(keyless).toMatchObject({ code: 2, stderr: expect.stringContaining('admin key') });
  expect(storedEvents()).toBe(before);
  expect(existsSync(join(project.dataDir, 'server.json'))).toBe(false);
});

test('what `belay publish` mended outlasts an unrelated edit, a restart and a move', async () => {
  await begin();
  edit('Good.');
  settle({ money: 5 });
  copyTo('good');
  edit('Bad.');
  settle({ money: 900 });
  let belay = await project.serve();
  expect(await project.belay(['publish', 'good'])).toMatchObject({ code: 0 });

  edit('Unrelated.', 'other');
  settle({ money: 900, mail: 7 });
  await until(async () => (await live(belay, 'other')) && (await limits(belay)).mail);
  expect([await live(belay), await limits(belay)]).toEqual(['Good.', { money: 5, mail: 7 }]);

  await belay.stop();
  belay = await project.serve();
  expect([await live(belay), await limits(belay)]).toEqual(['Good.', { money: 5, mail: 7 }]);
  await until(() => /Held back the agent agent\b.*belay publish/.test(belay.output.stderr));
  expect(belay.output.stderr).toMatch(/Held back the budget money\b.*belay publish/);

  await belay.stop();
  renameSync(inProject('definitions'), inProject('moved'));
  belay = await project.serve([], { BELAY_DEFINITIONS: 'moved' });
  expect([await live(belay), await limits(belay)]).toEqual(['Good.', { money: 5, mail: 7 }]);

  await project.belay(['publish', 'moved']);
  expect([await live(belay), await limits(belay)]).toEqual(['Bad.', { money: 900, mail: 7 }]);
});

test('a copy of an old folder brings nothing back and retires nothing, in a run or a server', async () => {
  await begin();
  edit('Doomed.', 'doomed');
  let belay = await project.serve();
  copyTo('old');
  rmSync(inProject('definitions/agents/doomed.yaml'));
  edit('New.');
  edit('Added.', 'added');
  settle({ money: 5 });
  await until(
    async () => (await live(belay, 'added')) && (await limits(belay)).money && !(await live(belay, 'doomed')),
  );
  await belay.stop();
  const old = { BELAY_DEFINITIONS: 'old' };

  const { tag, requests } = scripted.script();
  const ran = await project.belay(['run', 'agent', tag], old);
  expect(requests[0].messages[0].content).toBe('New.');
  expect(ran.stderr).toMatch(/Held back the agent agent\b.*belay publish/);

  belay = await project.serve([], old);
  const all = await Promise.all(['agent', 'added', 'doomed'].map((name) => live(belay, name)));
  expect([all, await limits(belay)]).toEqual([['New.', 'Added.', undefined], { money: 5 }]);
  await until(() => belay.output.stderr.includes('belay retire added'));

  expect(await project.belay(['retire', 'added'])).toMatchObject({ code: 0 });
  expect(await live(belay, 'added')).toBeUndefined();
  expect((await project.belay(['retire', 'agnet'])).stderr).toContain('no definition named "agnet"');
});

test('undoing an edit or deleting a file is published, whether or not a server was watching', async () => {
  await begin();
  edit('Doomed.', 'doomed');
  let belay = await project.serve();
  for (const instructions of ['B.', 'Help.']) {
    edit(instructions);
    await until(async () => (await live(belay)) === instructions);
  }
  await belay.stop();

  edit('C.');
  settle({ money: 5 });
  await project.belay(['publish']);
  edit('Help.');
  settle({});
  rmSync(inProject('definitions/agents/doomed.yaml'));
  belay = await project.serve();
  expect([await live(belay), await live(belay, 'doomed')]).toEqual(['Help.', undefined]);
  expect(await limits(belay)).toEqual({});
});

test('on NATS, an edit that was undone is published, but an old folder in the same place is not', async () => {
  await begin();
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  async function liveAfterStart() {
    const belay = await project.serve(['ledger', 'gateway'], { BELAY_NATS_URL: nats.url });
    return live(belay).finally(belay.stop);
  }
  await liveAfterStart();
  edit('Bad.');
  copyTo('image');
  expect(await liveAfterStart()).toBe('Bad.');
  edit('Help.');
  expect(await liveAfterStart()).toBe('Help.');

  rmSync(inProject('definitions'), { recursive: true });
  renameSync(inProject('image'), inProject('definitions'));
  expect(await liveAfterStart()).toBe('Help.');
});
