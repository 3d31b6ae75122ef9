import { expect, onTestFinished, test } from 'vitest';
import { auto, createScripted, endpointTool } from '../support/scripted.ts';

test('with no server up, an erasure that starts an undo says so, and ends once there is one', async () => {
  const world = await createScripted(({ tools }) => ({
    'tools/book.yaml': endpointTool(tools.url, 'book', {
      undo: { tool: 'idempotent', args: { place: '{{ args.place }}' } },
    }),
    'agents/agent.yaml': {
      name: 'agent',
      undoOn: ['cancelled'],
      tools: [auto('book'), auto('idempotent'), 'write'],
    },
  }));
  onTestFinished(() => world.close());
  const { project } = world;
  const hotel = world.endpoint();
  const { tag } = world.script([{ calls: [hotel.call('book')] }, { calls: [hotel.call('write')] }]);
  const { runId } = JSON.parse((await project.belay(['run', 'agent', tag, '--json'])).stdout);

  const { code, stderr } = await project.belay(['erase', '--run', runId]);

  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('An undo must end first') });
  await project.serve();
  const { stdout } = await project.belay(['erase', '--follow', /--follow (\w+)/.exec(stderr)![1]]);
  expect(stdout).toContain('Erased 2 runs');
  expect(hotel.requests).toHaveLength(2);
});
