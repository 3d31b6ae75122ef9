// The definitions, model and outside system that a release's log was made with, and is resumed with.
import { createProject } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { hang, json, startToolServer, text } from '../support/tool-server.ts';

/** The longest duration that a definition may hold. */
const TEN_YEARS = '3650d';
export const REPORT = 'All is well. '.repeat(21_000);

const tool = (name, effect) => ({
  name,
  effect,
  input: { type: 'object' },
  http: { url: `\${TOOLS_URL}/${name}` },
});

const FILES = {
  'belay.yaml': {
    models: { default: { model: 'test-model', baseUrl: '${MODEL_URL}', price: { input: 1, output: 2 } } },
    budgets: { money: { limit: 1000, per: 'total' } },
  },
  'tools/bank.yaml': [tool('pay', 'write'), tool('balance', 'read'), tool('report', 'read')],
  'tools/waits.yaml': [
    {
      name: 'await',
      input: { type: 'object' },
      wait: { event: 'parcel.arrived', key: 'string(args.amount)', timeout: TEN_YEARS },
    },
  ],
  'agents/porter.yaml': {
    name: 'porter',
    instructions: 'Help.',
    privacy: { subject: 'input.user', mask: ['email'] },
    tools: ['await', 'balance'],
  },
  'agents/clerk.yaml': {
    name: 'clerk',
    instructions: 'Help.',
    loop: { timeout: TEN_YEARS },
    approvals: { expiresIn: TEN_YEARS },
    tools: [
      'balance',
      'report',
      {
        name: 'pay',
        authority: 'auto',
        // oxlint-disable-next-line no-thenable -- a rule's field
        rules: [{ when: 'args.amount > 100', then: 'review' }],
        spend: [{ budget: 'money', amount: 'args.amount' }],
      },
    ],
  },
};

/** An intent reads `<tool> <amount>` for one call of that tool. While `stalled`, nothing that is `slow` is answered. */
export async function createWorld({ stalled }) {
  const model = await startModelServer(({ messages }) => {
    const last = messages.at(-1);
    if (last.role === 'tool') return { text: 'Done.' };
    const [name, amount] = last.content.split(/\s/);
    if (name === 'think') return stalled ? new Promise(() => {}) : { text: 'Done.' };
    return { calls: [{ name, args: { amount: Number(amount), slow: last.content.includes('slowly') } }] };
  });
  const tools = await startToolServer(({ path, body }) => {
    if (stalled && body.slow) return hang();
    return path === '/report' ? text(REPORT) : json({ ok: true });
  });
  const project = createProject(FILES, {
    MODEL_URL: model.url,
    TOOLS_URL: tools.url,
    BELAY_SEAL_EVERY: '100ms',
  });
  return {
    project,
    model,
    tools,
    async close() {
      await project.close();
      await Promise.all([model.close(), tools.close()]);
    },
  };
}
