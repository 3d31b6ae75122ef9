// The processes that run users' projection code, on the built program.
import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PROJECTION_LIMITS } from '../../libs/definitions/src/limits.ts';
import { ProjectionFolder } from '../../libs/definitions/src/projections/projection-folder.ts';
import { tempFolder } from '../../libs/definitions/src/testing/temp-folder.ts';
import { BELAY, createProject, until } from '../support/belay.ts';

const program = join(dirname(BELAY), 'projection-host.js');

/** Its entries are by `event.key`, and count their events unless `body` returns first. */
const source = (name: string, body = '', top = '') => `
  import { defineProjection } from 'belay-harness';
  ${top}
  export default defineProjection({
    name: '${name}', version: 1, initial: 0,
    key: (event) => event.key,
    evolve(count, event) { ${body}; return count + 1; },
  });`;

async function open(
  files: Record<string, string>,
  { limits = {}, secrets = [] as string[], under = '' } = {},
) {
  const root = tempFolder(files);
  const folder = new ProjectionFolder(join(root, under), {
    program,
    secrets: secrets.map((path) => join(root, path)),
    limits: { ...PROJECTION_LIMITS, ...limits },
  });
  onTestFinished(() => folder.close());
  let found;
  await folder.load((it) => (found = it));
  const fold = (name: string, events: object[], stored = {}) =>
    found.loaded
      .find((it) => it.name === name)
      .fold(
        events.map((it, at) => ({ key: 'k', hash: `${at}`, ...it })),
        (key) => stored[key],
      );
  return { root, folder, failed: Object.fromEntries(found.failed), fold };
}

test('a fold goes on from the stored states, and stops at an event whose result could not be kept', async () => {
  const wrong = `{ set: () => ({ seen: new Set() }), nan: () => [NaN], late: () => Promise.reject(new Error('late')),
    large: () => 'x'.repeat(300_000), none: () => undefined }`;
  const { fold } = await open({
    'projections/a.ts': source('a', 'if (event.give) return wrong[event.give]()', `const wrong = ${wrong};`),
  });
  const many = Array.from({ length: 250 }, (_, at) => ({ key: at % 2 ? 'odd' : at > 0 ? 'even' : null }));

  expect(Object.fromEntries(await fold('a', many, { odd: '1000' }))).toEqual({ odd: '1125', even: '124' });
  for (const [event, reason] of [
    [{ give: 'set' }, 'this Set is not JSON'],
    [{ give: 'nan' }, 'NaN is not JSON'],
    [{ give: 'late' }, 'returned a promise'],
    [{ give: 'large' }, 'larger than the limit'],
    [{ give: 'none' }, 'returned nothing'],
    [{ key: 7 }, 'key must return text'],
  ] as const)
    await expect(fold('a', [...many, event])).rejects.toMatchObject({
      index: 250,
      message: expect.stringContaining(reason),
    });
});

test('a fold that hangs, exits or runs out of memory stops alone, and says so', async () => {
  const bodies = {
    exits: 'process.exit(3)',
    hoards: 'for (const kept = []; ; ) kept.push(new Array(1e6).fill(1.5))',
    fine: '',
  };
  const files = Object.entries(bodies).map(([name, body]) => [
    `projections/${name}.js`,
    source(name, `if (event.bad) { ${body} }`),
  ]);
  const { fold } = await open(Object.fromEntries(files), { limits: { heapMiB: 96, eventMs: 30_000 } });
  const spinning = await open(
    { 'projections/a.js': source('a', 'while (event.bad);') },
    { limits: { eventMs: 2000 } },
  );
  const events = [{}, { bad: true }];

  expect(
    await Promise.allSettled([
      spinning.fold('a', events),
      ...Object.keys(bodies).map((name) => fold(name, events)),
    ]),
  ).toMatchObject([
    { reason: { index: 1, message: 'It did not return within 2s.' } },
    { reason: { index: 1, message: 'Its process exited (code 3).' } },
    { reason: { index: 1, message: 'It ran out of memory.' } },
    { value: new Map([['k', '2']]) },
  ]);
  // It is not started again for every query.
  await expect(fold('exits', [{}, {}])).rejects.toMatchObject({
    index: 1,
    message: 'Its process exited (code 3).',
  });
});

test('a file that hangs, exits or has a mistake fails alone at import', async () => {
  const { failed, fold } = await open(
    {
      'outside.js': '',
      'definitions/projections/a.js': source('exits', '', 'process.exit(0);'),
      'definitions/projections/b.js': source('fine'),
      'definitions/projections/c.js': 'for (;;);',
      'definitions/projections/e.js': source('outside', '', `import '../../outside.js';`),
      'definitions/projections/d.js': source('throws', '', `import './lib/helper.js';`),
      'definitions/projections/lib/helper.js': 'missing();',
    },
    { limits: { importMs: 5000 }, under: 'definitions' },
  );

  expect(failed).toEqual({
    exits: expect.stringMatching(/projections\/a.js.* Its process exited \(code 0\)/),
    'projections/c.js': expect.stringContaining('It did not return within 5s'),
    outside: expect.stringContaining('may only read the definitions folder'),
    throws: expect.stringContaining('A file that it imports has a mistake'),
    'projections/lib/helper.js': expect.stringContaining('missing is not defined'),
  });
  expect(await fold('fine', [{}])).toEqual(new Map([['k', '1']]));
});

test.each(['definitions', ''])(
  'code in "%s" has its packages and its folder, but no secret, write or program',
  async (under) => {
    const top = `
    import * as fs from 'node:fs';
    import { execFileSync } from 'node:child_process';
    import { rate } from '../lib/rate.ts';
    import esm from 'esm-package';
    import cjs from 'cjs-package';
    const tried = (act) => { try { act(); return 'done'; } catch (error) { return error.code; } };`;
    const body = `return {
    imported: [rate, esm, cjs],
    path: process.env.PATH ?? null,
    key: tried(() => fs.readFileSync(event.root + '/.belay/signing.key')),
    env: tried(() => fs.readFileSync(event.root + '/.env')),
    write: tried(() => fs.writeFileSync(__dirname + '/new', '')),
    program: tried(() => execFileSync(process.execPath, ['-v'])),
  }`;
    const { root, fold, failed } = await open(
      {
        [join(under, 'projections/a.ts')]: source('a', body, top),
        [join(under, 'lib/rate.ts')]: 'export const rate: number = 1;',
        'node_modules/esm-package/package.json': '{ "type": "module", "exports": "./main.js" }',
        'node_modules/esm-package/main.js': 'export default 2;',
        'node_modules/cjs-package/index.js': 'module.exports = 3;',
        '.belay/signing.key': 'made up',
        '.env': 'A=1',
      },
      { under, secrets: ['.belay', '.env'] },
    );

    expect(failed).toEqual({});
    const denied = 'ERR_ACCESS_DENIED';
    expect(JSON.parse((await fold('a', [{ root }])).get('k'))).toEqual({
      imported: [1, 2, 3],
      path: null,
      key: denied,
      env: denied,
      write: denied,
      program: denied,
    });
  },
);

function processesNaming(text: string): string[] {
  const all = execFileSync('ps', ['-A', '-ww', '-o', 'args'], { encoding: 'utf8' }).split('\n');
  return all.filter((line) => line.includes('projection-host') && line.includes(text));
}

test('a server outlasts a file that spins or exits, takes its mended code, and leaves no process when killed', async () => {
  const project = createProject({
    'belay.yaml': 'models: { default: { model: gpt-4o } }',
    'agents/a.yaml': 'name: a',
  });
  onTestFinished(() => project.close());
  const belay = await project.serve();
  const statusOf = async () =>
    (await belay.get('/api/projections')).projections.find(({ name }) => name === 'mine');
  const spins = source(
    'mine',
    '',
    `console.log('spinning'); await new Promise((go) => setTimeout(go)); for (;;);`,
  );
  const spun = (times) => until(() => belay.output.stderr.split('spinning').length > times);
  expect([await statusOf(), processesNaming(project.dir)]).toEqual([undefined, []]);

  project.write({ 'projections/mine.js': source('mine', '', 'process.exit(1);') });
  expect(await until(statusOf)).toMatchObject({
    state: 'failed',
    error: expect.stringContaining('exited (code 1)'),
  });
  expect((await belay.request('GET', '/api/projections/mine')).status).toBe(409);
  expect(await project.belay(['check'])).toMatchObject({ code: 1 });

  project.write({ 'projections/mine.js': spins });
  await spun(1);
  expect((await belay.request('GET', '/readyz')).status).toBe(200);
  project.write({ 'projections/mine.js': source('mine') });
  await until(async () => (await statusOf()).state === 'current');

  project.write({ 'projections/mine.js': spins });
  await spun(2);
  expect(processesNaming(project.dir)).not.toEqual([]);
  await belay.kill();
  await until(() => processesNaming(project.dir).length === 0);
});
