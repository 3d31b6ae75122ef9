import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createProject, settingsFor, SHARED_POSTGRES } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { storedText } from '../support/stored-text.ts';
import { loadStore } from './dump.ts';

const RELEASE = join(import.meta.dirname, 'releases', '0.1.0');
const read = (file) => readFileSync(join(RELEASE, file), 'utf8');

test('a run that 0.1.0 stored and sealed is erased with no server up, and the store still verifies', async () => {
  const model = await startModelServer(() => ({ text: 'Done.' }));
  onTestFinished(() => model.close());
  const project = createProject();
  onTestFinished(() => project.close());
  loadStore(RELEASE, join(project.dataDir, 'events.db'));
  if (SHARED_POSTGRES) expect(await project.belay(['store', 'copy'])).toMatchObject({ code: 0 });
  const fresh = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  writeFileSync(join(project.dataDir, 'signing.key'), fresh + read('signer.pub'));
  const { runId, definition, requester } = JSON.parse(read('facts.json')).large;
  const json = async (...args) => JSON.parse((await project.belay([...args, '--json'])).stdout);
  expect(storedText(project.dataDir)).toContain('All is well.');

  const agent = { name: definition, instructions: 'Help.', privacy: { subject: 'run.requester' } };
  project.write({ 'belay.yaml': settingsFor(model), 'agents/a.yaml': agent });
  expect(await project.belay(['publish'])).toMatchObject({ code: 0 });
  expect((await json('erase', '--subject', requester, '--dry-run')).runs).toContain(runId);

  const { state, runs, remaining } = await json('erase', '--run', runId);

  expect({ state, runs }).toEqual({ state: 'done', runs: [runId] });
  expect(remaining[0]).toContain('an earlier release');
  // The SQLite file that a server's store was copied from is left as it was.
  expect(storedText(project.dataDir).includes('All is well.')).toBe(Boolean(SHARED_POSTGRES));
  expect(await project.belay(['show', runId])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/was erased at .*\n.* v1, .* completed, .*\n- \w+: allowed, ok/),
  });
  expect(await json('verify')).toMatchObject({ ok: true, erased: 1 });
});
