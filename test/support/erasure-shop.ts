// An agent to erase the runs of, on the real ledger and workers. An intent is the JSON of the steps that the model takes.
import { join } from 'node:path';
import { AGENT_TOOL, ANN, CHARGE, HOUR, pin } from '@belay/core/testing';
import { onTestFinished, vi } from 'vitest';
import { inProcess } from './in-process.ts';

export const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });
const LARGE = 'x'.repeat(300_000);
const TOOLS = {
  remember: { effect: 'idempotent', connection: { kind: 'memory', action: 'remember' } },
  parcel: { effect: 'read', connection: { kind: 'wait', ms: HOUR, signal: { event: 'e', key: 'args.key' } } },
  echo: { effect: 'read' },
  pay: {},
  book: { undo: { tool: 'unbook', args: {} } },
  unbook: { grant: null },
  refund: {
    grant: {
      rules: [
        { when: 'thread.calls.exists(c, c.args.once == args.once)', outcome: 'forbidden', reason: 'once' },
      ],
    },
  },
  delegate: AGENT_TOOL,
};
export const call = (tool, args = {}) => [{ tool, args }];
export const privacy = { subject: 'input.user' };

export async function shop({ store, folder, checkpointEvery = 256, ...options }, rest = { privacy }) {
  const prompts = [];
  async function complete(_config, { messages }) {
    prompts.push(JSON.stringify(messages));
    const asked = messages.findLastIndex(({ role, text }) => role === 'user' && text.startsWith('{"say'));
    const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
    const calls = JSON.parse(messages[asked].text.split('\n')[0]).steps[step] ?? [];
    return { ok: true, model: 'm', reply: { text: 'Done.', calls, finish: 'complete' }, charge: CHARGE };
  }
  const performed = [];
  async function perform({ name }, { args: { large, lost } }) {
    performed.push(name);
    if (lost) return { status: 'unknown', error: 'No reply.' };
    return { status: 'ok', result: large ? large + LARGE : 'ok' };
  }
  const files = { projectionsFile: join(folder, 'p.db'), wakeupsFile: join(folder, 'w.db'), checkpointEvery };
  const { ledger, kit, close } = await inProcess({ store, folder, complete, perform, files, ...options });
  onTestFinished(close);
  const ask = (name, request) => kit.ledger.ask(name, request);
  const publish = (fields, traffic?) => {
    const pinned = [
      pin({ tools: TOOLS, memory: { shared: true, maxItems: 10 }, ...fields }),
      pin({ name: 'helper', tools: { book: TOOLS.book, unbook: TOOLS.unbook } }),
    ];
    const bundle = { definitions: pinned.map((it) => it.definition), budgets: [], alerts: [] };
    return ask('publish', { bundle, actor: ANN, traffic });
  };
  await publish(rest);
  ledger.start();
  let made = 0;
  const submit = (user, steps = [], fields = {}) => {
    const text = JSON.stringify({ say: `words of ${user}`, steps });
    const intent = { definition: 'shop', id: `i${made++}`, intent: text, input: { user }, ...fields };
    return ask('submit', { intent, actor: ANN });
  };
  const reaches = (erasureId, state) =>
    until(async () => {
      const erasure = await ask('read_erasure', { erasureId });
      return erasure.state === state && erasure;
    });
  const begin = (request) => ask('erase', { erasureId: `e${made++}`, request, actor: ANN });
  async function run(...intent) {
    const { runId } = await submit(...intent);
    await until(async () => (await ask('read_summary', { runId })).status !== 'running');
    return runId;
  }
  const erase = async (request, state = 'done') => reaches((await begin(request)).erasureId, state);
  return { ledger, ask, publish, submit, run, begin, reaches, erase, prompts, performed, close };
}
