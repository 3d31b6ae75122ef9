// Records this release in releases/<version>, for every later one to be tested against: `npm run compat:record`.
import { createPublicKey } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadFolder } from '@belay/definitions';
import { api, createProject, ROOT, until } from '../support/belay.ts';
import { ENVIRONMENT, FILES } from './compiled/folder.ts';
import { dumpStore } from './dump.ts';
import { copyDeclarations } from './sdk-types.ts';
import { eventShapes, httpShapes } from './shapes.ts';
import { createWorld } from './world.ts';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const folder = join(ROOT, 'test/compat/releases', version);
if (existsSync(folder))
  throw new Error(`Release ${version} is recorded already, and a record never changes.`);

/** One line for each entry. */
function save(file, value) {
  const lines = Object.entries(value).map(
    ([name, entry]) => `${JSON.stringify(name)}: ${JSON.stringify(entry)}`,
  );
  writeFileSync(join(folder, file), `{\n${lines.join(',\n')}\n}\n`);
}

const world = await createWorld({ stalled: true });
try {
  const { project, model, tools } = world;
  const belay = await project.serve();
  const { key } = await belay.post('/api/keys', { name: 'teller', scopes: ['runs:read', 'runs:write'] });
  const teller = api(belay.url, key);
  const intent = (id, text, thread?) => ({ definition: 'clerk', id, intent: text, thread });

  const personal = (id, text, user) => ({ definition: 'porter', id, intent: text, input: { user } });
  const erased = await teller.run(personal('erased', 'balance 0', 'u1'));
  const { erasureId } = await belay.post('/api/erasures', { subject: 'u1' });
  await until(async () => (await belay.get(`/api/erasures/${erasureId}`)).state === 'done');
  const parcel = await teller.submit(personal('parcel', 'await 7 for u2@shop.example', 'u2'));
  await teller.reaching(parcel.runId, ({ waitingFor }) => waitingFor === 'event');

  await teller.run(intent('ended', 'pay 10.5', 'ada'));
  await teller.run(intent('large', 'report 0'));
  const { runId } = await teller.run(intent('cancelled', 'pay 300'));
  await teller.post(`/api/agent-runs/${runId}/cancel`);
  await teller.run(intent('waiting', 'pay 200', 'ada'));
  await teller.submit(intent('queued', 'pay 1', 'ada'));
  await teller.submit(intent('writing', 'pay 20 slowly'));
  await teller.submit(intent('reading', 'balance 0 slowly'));
  await teller.submit(intent('thinking', 'think'));
  await until(() => tools.requests.filter(({ body }) => body.slow).length === 2);
  await until(() => model.requests.some(({ messages }) => messages.at(-1).content.startsWith('think')));
  await until(async () => JSON.parse((await project.belay(['verify', '--json'])).stdout).unsealed === 0);
  const { runs } = await belay.get('/api/agent-runs');
  const document = await belay.get('/api/openapi.json');
  await belay.kill();

  mkdirSync(folder, { recursive: true });
  dumpStore(join(project.dataDir, 'events.db'), folder);
  const signer = createPublicKey(readFileSync(join(project.dataDir, 'signing.key')));
  writeFileSync(join(folder, 'signer.pub'), signer.export({ type: 'spki', format: 'pem' }));
  // These keys open nothing but a store that is loaded from this record.
  const namingKey = readFileSync(join(project.dataDir, 'naming.key'), 'utf8');
  save('facts.json', {
    tellerKey: key,
    namingKey,
    erasedRunId: erased.runId,
    ...Object.fromEntries(runs.map((run) => [run.intentId, run])),
  });
  save('http.json', httpShapes(document));
  save('events.json', eventShapes());
  copyDeclarations(join(folder, 'sdk'));
} finally {
  await world.close();
}

const sample = createProject(FILES, ENVIRONMENT);
try {
  const { bundle } = await loadFolder(join(sample.dir, 'definitions'), { environment: ENVIRONMENT });
  writeFileSync(join(ROOT, 'test/compat/compiled', `${version}.json`), JSON.stringify(bundle));
} finally {
  await sample.close();
}
