import { expect, it } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const agent = (workspace) => ({ 'agents/a.yaml': `name: a\nworkspace: { ${workspace} }` });
const pinned = async (workspace) => (await bundleOf(agent(workspace))).definitions[0].workspace;

it("pins a workspace's limits only where they are given", async () => {
  expect(await pinned('network: false')).toEqual({ writable: [], network: false });
  expect(await pinned('maxMemory: 1.5GiB, maxProcesses: 600, maxSize: 2GB')).toMatchObject({
    maxMemoryBytes: 1.5 * 2 ** 30,
    maxProcesses: 600,
    maxSizeBytes: 2e9,
  });
});

it.each(['512', '0MiB', 'lots'])('refuses the size %s', async (size) => {
  expect(await problemsOf(agent(`maxMemory: ${size}`))).toEqual([expect.stringContaining('such as 512MiB')]);
});
