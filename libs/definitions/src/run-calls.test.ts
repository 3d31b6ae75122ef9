import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { problemsOf } from './testing/temp-folder.ts';

const payIf = (list) => ({
  name: 'pay',
  rules: [JSON.parse(`{"when": "size(${list}) > 0", "then": "forbidden", "reason": "once"}`)],
});

function problemsWith(agent, files = {}) {
  return problemsOf({
    'tools/pay.yaml': stringify({ name: 'pay', description: 'Pays.', http: { url: 'http://tools.test' } }),
    'agents/a.yaml': stringify({ name: 'a', ...agent }),
    ...files,
  });
}

const THREAD = { thread: { key: 'input.user' } };
const delegating = (agent, other) => ({
  'tools/ask.yaml': stringify({ name: 'ask', agent }),
  'agents/b.yaml': stringify({ name: 'b', ...other }),
});
const policy = { 'policies/p.yaml': stringify({ name: 'p', tools: [payIf('run.calls')] }) };

test.each([
  ['its earlier turns', { ...THREAD, tools: [payIf('run.calls')] }, {}],
  ['its earlier turns', { ...THREAD, tools: ['pay'], policies: ['p'] }, policy],
  ['its child runs', { tools: ['ask', payIf('run.calls')] }, delegating('b', {})],
  ['its parent or its siblings', { tools: [payIf('run.calls')] }, delegating('a', { tools: ['ask'] })],
])('a rule over run.calls is told that it misses %s', async (others, agent, files) => {
  expect(await problemsWith(agent, files)).toEqual([expect.stringContaining(`does not see ${others}`)]);
});

test('a run that stands alone may read run.calls, and any may read thread.calls', async () => {
  expect(await problemsWith({ tools: [payIf('run.calls')] })).toEqual([]);
  expect(await problemsWith({ ...THREAD, tools: [payIf('thread.calls')] })).toEqual([]);
});

const RETAIN = { privacy: { retain: '30d' } };
const once = payIf('thread.calls');

test.each([
  ['a', { ...RETAIN, tools: [once] }, {}],
  ['b', { tools: ['ask', once] }, delegating('b', RETAIN)],
  ['b', { tools: [once] }, delegating('a', { ...RETAIN, tools: ['ask'] })],
])('a rule over thread.calls is told that the runs of %s expire', async (name, agent, files) => {
  expect(await problemsWith(agent, files)).toEqual([expect.stringContaining(`privacy.retain of ${name}`)]);
});

test('a note that is to outlast its run is told that it cannot', async () => {
  const problems = (ttl) => problemsWith({ ...RETAIN, memory: { shared: true, ttl } });
  expect(await problems('31d')).toEqual([expect.stringContaining('goes with the run that wrote it')]);
  expect(await problems('30d')).toEqual([]);
});
