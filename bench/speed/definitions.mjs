// The agents of every measure. The world's address is a variable, so that a kept store works with the next world.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TOOL } from '../peers/tool.mjs';

export const QUEUE_AGENTS = [1, 2, 3, 4, 5].map((number) => `queue-${number}`);
const MONTHLY_BUDGETS = [1, 2, 3, 4, 5, 6].map((number) => `monthly-${number}`);

const model = { model: 'bench', baseUrl: '${WORLD_URL}/v1', price: { input: 1, output: 2 } };
const unstreamed = { ...model, stream: false };
const settings = {
  models: {
    default: unstreamed,
    streaming: model,
    windowed: { ...unstreamed, contextWindow: 128_000 },
    paced: { ...unstreamed, model: 'paced' },
    held: { ...unstreamed, model: 'held', params: { max_completion_tokens: 32_768 } },
  },
  budgets: {
    notes: { limit: 1e12, per: 'total' },
    // It pays for a whole flood, but has room for the estimates of only 15 calls at a time.
    scarce: { limit: 1, per: 'total' },
    ...Object.fromEntries(MONTHLY_BUDGETS.map((name) => [name, { limit: 1e12, per: 'month' }])),
  },
};

const tools = [
  [TOOL.name, 'tool'],
  ['large_note', 'tool/large'],
  ['hung_note', 'tool/hung'],
].map(([name, path]) => ({
  name,
  description: TOOL.description,
  input: TOOL.parameters,
  http: { url: `\${WORLD_URL}/${path}` },
}));

const loop = { maxSteps: 1000, maxToolCalls: 1000 };
const granted = (fields) => [{ name: TOOL.name, authority: 'auto', ...fields }];
const spend = (budgets) => budgets.map((budget) => ({ budget, amount: 1 }));
// oxlint-disable-next-line unicorn/no-thenable -- the name of a rule's field
const rules = [{ when: 'args.step > 1000', then: 'review' }];
const agents = [
  { name: 'plain' },
  { name: 'governed', tools: granted({ rules, spend: spend(['notes']) }) },
  { name: 'streaming', model: 'streaming' },
  { name: 'waiting', tools: [TOOL.name] },
  { name: 'long', model: 'paced' },
  { name: 'budgeted', tools: granted({ spend: spend(MONTHLY_BUDGETS) }) },
  { name: 'threaded', model: 'windowed', tools: granted({ name: 'large_note' }) },
  ...QUEUE_AGENTS.map((name) => ({ name, concurrency: 8 })),
  { name: 'blocked', model: 'held', concurrency: 1 },
  { name: 'slow', model: 'held' },
  { name: 'hung', tools: granted({ name: 'hung_note' }) },
  { name: 'starved', model: { use: 'held', budget: 'scarce' } },
].map((agent) => ({ loop, tools: granted(), ...agent }));

export function writeDefinitions(folder) {
  const files = [
    ['belay.json', settings],
    ['tools/note.json', tools],
    ...agents.map((agent) => [`agents/${agent.name}.json`, agent]),
  ];
  for (const [path, content] of files) {
    mkdirSync(dirname(join(folder, 'definitions', path)), { recursive: true });
    writeFileSync(join(folder, 'definitions', path), JSON.stringify(content));
  }
}
