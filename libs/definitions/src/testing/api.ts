import { checkArguments, withDefaults } from '@belay/policy';
import { createTools } from '@belay/tools';
import { onTestFinished } from 'vitest';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';
import { formatProblem } from '../index.ts';
import { load, type Files } from './temp-folder.ts';

/** Loads a document as the tools `shop.*`, against a loopback server. `entry` adds to its `openapi` settings. */
export async function loadApi(files: Files, entry = {}) {
  const server = await startToolServer(() => json({ done: true }));
  const environment = { SHOP_URL: `${server.url}/base/`, SHOP_KEY: 'open-sesame' };
  const executor = createTools({ environment, importModule: async () => ({}) });
  onTestFinished(() => executor.close());
  onTestFinished(() => server.close());
  const openapi = { file: Object.keys(files)[0], baseUrl: '${SHOP_URL}', ...entry };
  const { bundle, problems } = await load(
    {
      ...files,
      'tools/shop.yaml': JSON.stringify({ name: 'shop', openapi }),
      'agents/a.yaml': 'name: a\ntools: [shop.*]\n',
    },
    environment,
  );
  const tools = Object.fromEntries((bundle?.definitions[0].tools ?? []).map((it) => [it.name.slice(5), it]));
  return {
    tools,
    problems: problems.map(formatProblem),
    /** The request that a call makes once it has been checked as the guard checks it, or why it makes none. */
    async call(name, given = {}) {
      const problem = checkArguments(tools[name].input, given);
      if (problem !== undefined) return problem;
      const args = withDefaults(tools[name].input, given);
      const { signal } = new AbortController();
      const invocation = {
        args,
        runId: 'run-1',
        callId: 'call-1',
        attempt: 1,
        idempotencyKey: 'key-1',
        signal,
      };
      const outcome = await executor.perform(tools[name], invocation);
      return outcome.status === 'ok' ? server.requests.at(-1) : outcome.error;
    },
  };
}
