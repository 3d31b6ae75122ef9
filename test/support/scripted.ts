// One server for many tests: each test scripts its own model replies and its own outside system.
import { createProject, settingsFor, until } from './belay.ts';
import { startModelServer, type ModelRequest, type ModelServerReply } from './model-server.ts';
import { json, startToolServer, type ToolReply, type ToolRequest } from './tool-server.ts';

/** A reply, or a function that gives one when its request arrives. */
type ModelTurn = ModelServerReply | ((request: ModelRequest) => ModelServerReply | Promise<ModelServerReply>);
/** Wrapped in a promise if it must wait: a `ToolReply` is a function already. */
type ToolTurn = ToolReply | Promise<ToolReply>;

/** Messages from the user that follow each other are sent as one. */
const SCRIPT_TAG = /^script-\d+/gm;
const EFFECTS = ['read', 'idempotent', 'write'];

export const auto = (name: string) => ({ name, authority: 'auto' });

/** A tool that posts to the endpoint which its argument `place` names, and takes any others. */
export function endpointTool(toolsUrl: string, name: string, rest: object = {}) {
  const input = {
    type: 'object',
    required: ['place'],
    properties: { place: { type: 'string' } },
    additionalProperties: true,
  };
  return { name, input, timeout: '5m', http: { url: `${toolsUrl}/{place}` }, ...rest };
}

/** An agent that may use the tools `read`, `idempotent` and `write`, which are named for their effects. */
export function agentWith(name: string, rest: object = {}) {
  return { name, instructions: 'Help.', tools: EFFECTS.map(auto), ...rest };
}

/** The texts with which the calls in a request were answered. */
export function answersIn({ messages }: ModelRequest) {
  return messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
}

/** A promise that the test settles, to hold a reply back. */
export function gate<Value = void>() {
  let open!: (value: Value) => void;
  const opened = new Promise<Value>((resolve) => (open = resolve));
  return { open, opened };
}

function turns<Request, Turn>(replies: Turn[], afterwards: Turn) {
  const requests: Request[] = [];
  return {
    requests,
    next: (request: Request) => replies[requests.push(request) - 1] ?? afterwards,
    /** Request number `count`, once it has arrived. */
    asked: (count = 1): Promise<Request> => until(() => requests[count - 1], `request ${count}`),
  };
}

/**
 * A project with the definition `agent`, and whatever files `filesFor` adds or replaces. Nothing serves it until
 * `project.serve()`.
 */
export async function createScripted(filesFor = (_servers) => ({}), environment = {}) {
  const scripts = new Map<string, ReturnType<typeof turns<ModelRequest, ModelTurn>>>();
  const endpoints = new Map<string, ReturnType<typeof turns<ToolRequest, ToolTurn>>>();

  const model = await startModelServer((request) => {
    const tags = request.messages.map(
      ({ role, content }) => role === 'user' && content!.match(SCRIPT_TAG)?.at(-1),
    );
    const turn = scripts.get(tags.findLast(Boolean) as string)!.next(request);
    return typeof turn === 'function' ? turn(request) : turn;
  });
  const tools = await startToolServer(
    (request) => endpoints.get(request.path.slice(1))?.next(request) ?? json({ ok: true }),
  );
  const files = {
    'belay.yaml': settingsFor(model),
    'tools/effects.yaml': EFFECTS.map((effect) => endpointTool(tools.url, effect, { effect })),
    'agents/agent.yaml': agentWith('agent'),
    ...filesFor({ model, tools }),
  };
  const project = createProject(files, environment);

  return {
    project,
    model,
    tools,

    /** The model gives these replies to the run of `intent`, one for each request, and then says "Done.". */
    script(replies: ModelTurn[] = [], fields: object = {}) {
      const tag = `script-${scripts.size}`;
      const script = turns<ModelRequest, ModelTurn>(replies, { text: 'Done.' });
      scripts.set(tag, script);
      return { ...script, tag, intent: { definition: 'agent', intent: tag, ...fields } };
    },

    /** The outside system gives these replies to `call`, one for each request, and then `{ok: true}`. */
    endpoint(...replies: ToolTurn[]) {
      const place = `place-${endpoints.size}`;
      const endpoint = turns<ToolRequest, ToolTurn>(replies, json({ ok: true }));
      endpoints.set(place, endpoint);
      return { ...endpoint, call: (name: string, args: object = {}) => ({ name, args: { place, ...args } }) };
    },

    async close() {
      await project.close();
      await Promise.all([model.close(), tools.close()]);
    },
  };
}

export type Scripted = Awaited<ReturnType<typeof createScripted>>;
