// The server that the HTTP tests talk to: two definitions, whose model calls the tool that the intent names.
import { randomUUID } from 'node:crypto';
import { ADMIN_KEY, createProject, settingsFor } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { hang, json, startToolServer } from '../support/tool-server.ts';

export const MODEL_SECRET = 'sk-written-out';
export const TOOL_SECRET = 'token-written-out';
export const REPORT = { text: 'x'.repeat(400_000) };

function filesFor(model, tools, shopFields, roles) {
  const input = { type: 'object', properties: { amount: { type: 'number' } } };
  const headers = { authorization: `Bearer ${TOOL_SECRET}`, 'x-tenant': '${TENANT}' };
  const tool = (name, effect) => ({
    name,
    description: `The ${name} tool.`,
    effect,
    input,
    timeout: '5m',
    http: { method: 'POST', url: `${tools.url}/${name}?token=${TOOL_SECRET}`, headers },
  });
  const refund = {
    name: 'refund',
    authority: 'review',
    spend: [{ budget: 'refunds', amount: 'args.amount' }],
  };
  const agent = (name) => ({ name, instructions: 'Help.', tools: ['report', 'stall', refund] });
  return {
    'belay.yaml': settingsFor(
      model,
      { apiKey: MODEL_SECRET },
      { budgets: { refunds: { limit: 100, per: 'total' } }, roles },
    ),
    'tools/all.yaml': [tool('report', 'read'), tool('stall', 'read'), tool('refund', 'write')],
    'agents/shop.yaml': { ...agent('shop'), ...shopFields },
    'agents/other.yaml': { ...agent('other'), privacy: { subject: 'run.requester' } },
    'projections/shop.js': `
      import { defineProjection } from 'belay-harness';
      export default defineProjection({
        name: 'shop', version: 1, key: ({ runId }) => runId, initial: 0, evolve: (count) => count + 1,
      });`,
  };
}

/** `refund` waits for approval, `stall` runs until cancelled, `report` has a large result, `fail` fails; the rest just end. */
export async function startShop(natsUrl?: string, shopFields = {}, { roles = {}, environment = {} } = {}) {
  const model = await startModelServer(({ messages }) => {
    const last = messages.at(-1);
    if (last?.content === 'remember') return { calls: [{ name: 'remember', args: { note: 'A fact.' } }] };
    if (last?.content === 'fail') return { status: 400, body: '{}' };
    const name = last?.role === 'user' && /\b(refund|stall|report)\b/.exec(last.content ?? '')?.[1];
    return name ? { calls: [{ name, args: { amount: 30 } }] } : { text: 'Done.' };
  });
  const tools = await startToolServer(({ path }) =>
    path === '/stall' ? hang() : json(path === '/report' ? REPORT : { ok: true }),
  );
  const project = createProject(filesFor(model, tools, shopFields, roles), {
    TENANT: 'acme-tenant',
    ...environment,
  });
  async function close() {
    await project.close();
    await Promise.all([model.close(), tools.close()]);
  }
  const server = await (natsUrl ? project.cluster(natsUrl) : project.serve()).catch(async (error) => {
    await close();
    throw error;
  });
  return {
    ...server,
    project,
    tools,
    close,
    makeKey: (scopes, definition?) =>
      server.post('/api/keys', { name: `tester-${randomUUID()}`, scopes, definition }),
    /** A run that waits for approval of a refund. */
    async pendingRefund(definition = 'shop') {
      const { runId } = await server.post('/api/agent-runs?wait=50s', { definition, intent: 'refund' });
      const { approvals } = await server.get(`/api/approvals?runId=${runId}`);
      return { runId, approvalId: approvals[0].approvalId };
    },
    /** The id of a new note in the shared memory of `shop`. */
    async keptNote() {
      const { runId } = await server.post('/api/agent-runs?wait=50s', {
        definition: 'shop',
        intent: 'remember',
      });
      const { approvals } = await server.get(`/api/approvals?runId=${runId}`);
      for (const { approvalId } of approvals)
        await server.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
      await server.ended(runId);
      return (await server.get('/api/definitions/shop/notes')).notes.at(-1).id;
    },
    follow: (runId, headers = {}) =>
      fetch(`${server.url}/api/agent-runs/${runId}/events`, {
        headers: { authorization: `Bearer ${ADMIN_KEY}`, ...headers },
      }),
  };
}

export type Shop = Awaited<ReturnType<typeof startShop>>;

/** The server-sent events of a response, once it has ended. */
export async function framesOf(response: Response) {
  const frames = (await response.text())
    .split('\n\n')
    .filter((frame) => frame !== '' && !frame.startsWith(':') && !frame.startsWith('event: text\n'));
  return frames.map((frame) => {
    const [, id, event, data] = /^id: (.+)\nevent: (.+)\ndata: ([^\n]+)$/.exec(frame) ?? [];
    return { id: Number(id), event, data: JSON.parse(data) };
  });
}
