// What the tests of triggers and business outcomes share.
import { settingsFor, until } from './belay.ts';
import { startModelServer } from './model-server.ts';
import { json, startToolServer } from './tool-server.ts';

/** The intent `issue <ref>` makes one call, whose `ref` is that. `lists` says what the tool `list` gives, by name. */
export async function startOutside() {
  const lists = {};
  const model = await startModelServer(({ messages }) => {
    const [, ref] = /^issue (\S+)/.exec(messages.at(-1).content) ?? [];
    return ref ? { calls: [{ name: 'issue', args: { name: ref } }] } : { text: 'Done.' };
  });
  const tools = await startToolServer(({ path, body }) =>
    path === '/issue' ? json({ couponId: body.name }) : lists[body.name](),
  );
  const input = { type: 'object', properties: { name: { type: 'string' } } };
  const tool = (name, rest) => ({
    name,
    input,
    timeout: '5m',
    http: { url: `${tools.url}/${name}` },
    ...rest,
  });
  return {
    lists,
    files: {
      'belay.yaml': settingsFor(model),
      'tools/all.yaml': [tool('list', { effect: 'read' }), tool('issue', { ref: 'result.couponId' })],
      ...agent('issuer', { tools: [{ name: 'issue', authority: 'auto' }] }),
    },
    close: () => Promise.all([model.close(), tools.close()]),
  };
}

export function agent(name, fields) {
  return { [`agents/${name}.yaml`]: { name, instructions: 'Help.', ...fields } };
}

export const forEachOf = (name) => ({
  tool: 'list',
  args: { name },
  id: 'item.id',
  input: { n: '{{ item.n }}' },
});

export const runsOf = async (belay, definition) =>
  (await belay.get(`/api/agent-runs?definition=${definition}&limit=1000`)).runs;

export const runsReaching = (belay, definition, count) =>
  until(async () => {
    const runs = await runsOf(belay, definition);
    return runs.length >= count && runs;
  }, `${count} runs of ${definition}`);

/** The state of a definition's first trigger, once `wanted` holds of it. */
export const triggerReaching = (belay, definition, wanted = (_trigger) => true) =>
  until(async () => {
    const trigger = (await belay.request('GET', `/api/definitions/${definition}/triggers`)).body
      .triggers?.[0];
    return trigger && wanted(trigger) && trigger;
  }, `a trigger of ${definition} to satisfy ${wanted}`);
