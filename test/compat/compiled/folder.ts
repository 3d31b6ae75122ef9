// A folder that leaves all it can to the defaults. Beside it is what each release compiled it to.
const input = {
  type: 'object',
  properties: {
    amount: { type: 'number' },
    lines: { type: 'array', items: { type: 'object', properties: { sku: { type: 'string' } } } },
  },
};
const http = { url: '${TOOLS_URL}/call' };

export const ENVIRONMENT = { MODEL_URL: 'http://127.0.0.1:1', TOOLS_URL: 'http://127.0.0.1:1' };

export const FILES = {
  'belay.yaml': {
    models: {
      default: { model: 'test-model', baseUrl: '${MODEL_URL}', price: { input: 1, output: 2 } },
      spare: { model: 'spare-model', baseUrl: '${MODEL_URL}', price: { input: 1, output: 2 } },
    },
    budgets: { money: { limit: 1000, per: 'total' } },
  },
  'tools/shop.yaml': [
    { name: 'pay', input, http, reconcile: { tool: 'look', happened: 'result.paid' } },
    { name: 'look', effect: 'read', http },
    { name: 'set', effect: 'idempotent', input, http },
    { name: 'list', command: { argv: ['ls'] } },
    { name: 'delegate', agent: 'helper' },
  ],
  'tools/code.js': `
    import { defineTool, z } from 'belay-harness';
    const input = z.object({ to: z.string(), amount: z.number().default(5), more: z.object({ a: z.int() }) });
    export default defineTool({ name: 'send', description: 'Sends.', input, execute() {} });`,
  'agents/helper.yaml': { name: 'helper', instructions: 'Help.', input, output: input },
  'agents/clerk.yaml': {
    name: 'clerk',
    instructions: 'Help.',
    model: { use: 'default', fallback: ['spare'], budget: 'money' },
    memory: { key: 'input.member' },
    triggers: [{ schedule: '0 0 1 1 *' }],
    tools: ['pay', 'look', 'set', 'list', 'delegate', 'send'],
  },
};
