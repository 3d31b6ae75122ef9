// What the governance tests share: a model that follows the script in its intent, and one server behind every tool.
import { join } from 'node:path';
import { openSqliteStore, openStoreAt } from '@belay/store';
import { createProject, eventsOf, settingsFor, SHARED_POSTGRES, until } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { gate } from '../support/scripted.ts';
import { json, startToolServer, type ToolHandler } from '../support/tool-server.ts';

export const call = (name, args = {}) => ({ name, args });

/** An intent whose text is the model's script. Each step is one call, or a list of them. */
export const script = (definition, steps, rest = {}) => ({
  definition,
  intent: JSON.stringify(steps.map((step) => [step].flat())),
  ...rest,
});

/** What the model read in answer to each call: the script's final answer lists it. */
export function told(run) {
  if (run.status !== 'completed') throw new Error(`The run is ${run.status}: ${run.outcome}`);
  return JSON.parse(run.outcome);
}

export const verdictsOf = (run) => eventsOf(run, 'permission_check').map(({ result }) => result);

/** A tool that posts its arguments to `/<name>`. */
export const tool = (name, rest = {}) => ({ name, http: { url: `\${TOOLS_URL}/${name}` }, ...rest });

export const auto = (name, rest = {}) => ({ name, authority: 'auto', ...rest });

// oxlint-disable-next-line unicorn/no-thenable -- the public name of the field
export const rule = (when, then, reason) => ({ when, then, reason });

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A time zone whose clocks now show this hour, which keeps a test clear of the edges of any window. */
export function zoneAt(hour) {
  const east = ((hour - new Date().getUTCHours() + 36) % 24) - 12;
  return east > 0 ? `Etc/GMT-${east}` : `Etc/GMT+${-east}`;
}

function followScript({ messages }) {
  const [steps] = messages.find(({ role }) => role === 'user').content.split('\n');
  const calls = JSON.parse(steps)[messages.filter(({ role }) => role === 'assistant').length];
  const answers = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  return calls ? { calls } : { text: JSON.stringify(answers) };
}

/** A project with its model and tool servers, not yet served. A call's `id` argument tells whose it is. */
export async function createWorld({ agents = [], tools = [], settings = {}, model = {}, files = {} }) {
  const handlers = new Map<string, ToolHandler>();
  const gates = new Map<string, Promise<unknown>>();
  const modelServer = await startModelServer(async (request) => {
    await gates.get(request.messages[0].content);
    return followScript(request);
  });
  const toolServer = await startToolServer((request) =>
    (handlers.get(request.body?.id) ?? handlers.get(request.path) ?? (() => json({ done: true })))(request),
  );
  const write = (definitions) =>
    project.write(
      Object.fromEntries(
        definitions.map((it) => [`agents/${it.name}.yaml`, { ...it, instructions: it.name }]),
      ),
    );
  const project = createProject(
    {
      'belay.yaml': settingsFor(modelServer, model, settings),
      ...(tools.length > 0 && { 'tools/all.yaml': tools }),
      ...files,
    },
    { TOOLS_URL: toolServer.url },
  );
  write(agents);

  return {
    project,
    toolServer,
    writeAgents: write,
    /** Answers the requests with this `id`, or to this path. The rest get `{"done":true}`. */
    on: (idOrPath: string, handler: ToolHandler) => handlers.set(idOrPath, handler),
    sent: (id) => toolServer.requests.filter(({ body }) => body?.id === id),
    prompts: (definition) =>
      modelServer.requests.filter(({ messages }) => messages[0].content === definition),
    /** Keeps the model from answering this definition until the result is called. */
    holdModel(definition) {
      const { open, opened } = gate();
      gates.set(definition, opened);
      return open;
    },
    openStore: () =>
      SHARED_POSTGRES
        ? openStoreAt(project.environment.BELAY_STORE_URL)
        : openSqliteStore(join(project.dataDir, 'events.db')),
    async close() {
      await project.close();
      await Promise.all([modelServer.close(), toolServer.close()]);
    },
  };
}

/** The stored events of these types, from every stream. */
export async function storedEvents(store, types) {
  const events = [];
  for (let page; !page?.atEnd;) {
    page = await store.readAll({ after: page?.position, types, limit: 1000 });
    events.push(...page.records.map((record) => JSON.parse(record.json)));
  }
  return events;
}

/** The run's pending approvals in the order of its calls, once there are `count`. */
export function pending(belay, runId, count = 1) {
  return until(async () => {
    const { approvals } = await belay.get(`/api/approvals?runId=${runId}`);
    return (
      approvals.length === count && approvals.toSorted((a, b) => a.approvalId.localeCompare(b.approvalId))
    );
  }, `${count} pending approvals of run ${runId}`);
}

export const decide = (belay, { approvalId }, body, key?) =>
  belay.request('POST', `/api/approvals/${approvalId}`, body, key);

/** Decides the run's one pending approval, and gives the trajectory once the run has ended. */
export async function decideAndEnd(belay, runId, body) {
  const [{ approvalId }] = await pending(belay, runId);
  await belay.post(`/api/approvals/${approvalId}`, body);
  return belay.ended(runId);
}

export async function usedOf(belay, name, key?) {
  const { budgets } = await belay.get(`/api/budgets?name=${name}${key ? `&key=${key}` : ''}`);
  return budgets[0].used;
}

/** A hold is settled just after the event that ends its use. */
export const settlesAt = (belay, name, amount) =>
  until(async () => (await usedOf(belay, name)) === amount, `budget ${name} to settle at ${amount}`);
