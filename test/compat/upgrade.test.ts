// An upgrade compiles an unchanged folder anew. That must bring the new defaults, and never an old policy.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRecompiled } from '@belay/core';
import { loadFolder } from '@belay/definitions';
import { expect, onTestFinished, test } from 'vitest';
import { createProject, until } from '../support/belay.ts';
import { ENVIRONMENT, FILES } from './compiled/folder.ts';

const COMPILED = join(import.meta.dirname, 'compiled');
const releases = readdirSync(COMPILED).filter((file) => file.endsWith('.json'));

test.each(releases)('a start on what %s holds brings new defaults, and no stale agent', async (file) => {
  const project = createProject(FILES, ENVIRONMENT);
  onTestFinished(() => project.close());
  const before = JSON.parse(readFileSync(join(COMPILED, file), 'utf8'));
  const { bundle } = await loadFolder(join(project.dir, 'definitions'), { environment: ENVIRONMENT });
  // The difference that this shows needs a row in libs/core/src/changed-defaults.ts.
  for (const [index, today] of bundle.definitions.entries()) {
    if (!isRecompiled(before.definitions[index], today)) expect(today).toEqual(before.definitions[index]);
  }

  const [clerk, helper] = before.definitions;
  const empty = await project.serve([], { BELAY_DEFINITIONS: 'none' });
  await empty.post('/api/definitions', before);
  await empty.post('/api/definitions', {
    ...before,
    definitions: [clerk, { ...helper, instructions: 'Mended.' }],
  });
  await empty.stop();

  const belay = await project.serve();
  expect((await belay.get('/api/definitions/clerk')).definition).toEqual(bundle.definitions[0]);
  expect(await belay.get('/api/definitions/helper')).toMatchObject({ version: 2 });
  await until(() => belay.output.stderr.includes('Held back the agent helper'));
});
