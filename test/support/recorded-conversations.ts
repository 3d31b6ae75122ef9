// Plays recorded conversations through Belay: each is a thread, and each user message a run. Loopback servers
// give the model's recorded replies and the tools' recorded results.
import canonicalize from 'canonicalize';
import { createProject, settingsFor, until } from './belay.ts';
import { startModelServer, type ModelRequest, type ScriptedReply, type WireMessage } from './model-server.ts';
import { readJsonLines, sharedDataPath } from './shared-data.ts';
import { startToolServer, text } from './tool-server.ts';

export interface Conversation {
  id: string;
  system: string;
  tools: NonNullable<ModelRequest['tools']>;
  messages: WireMessage[];
}

export interface Call {
  tool: string;
  args: unknown;
}

/** What the servers saw of one conversation. */
interface Playing {
  conversation: Conversation;
  modelRequests: ModelRequest[];
  performed: Call[];
}

/** Each set needs a project of its own, since both have tools of the same names. */
export const RECORDINGS = [
  { definition: 'airline', file: 'airline-gpt-4o.jsonl', conversations: 100, calls: 621 },
  { definition: 'retail', file: 'retail-toolorchestra.jsonl', conversations: 30, calls: 264 },
];

/** A recording stops before the model's last turn, and a run needs one. */
export const CLOSING_WORDS = 'The recording ends here.';

export const READS = /^(get_|list_|search_|find_|think$|calculate$)/;
const THREADS_AT_ONCE = 16;

export function callsIn(messages: WireMessage[]): Call[] {
  return messages
    .flatMap((message) => message.tool_calls ?? [])
    .map((call) => ({ tool: call.function.name, args: JSON.parse(call.function.arguments) }));
}

/** One recorded call gives its flights an `origin` and a `destination`, which the schema does not list. */
function allowMoreInFlights({ tools }: Conversation): void {
  const tool = tools.find(({ function: { name } }) => name === 'update_reservation_flights');
  if (tool) Object(tool.function.parameters).properties.flights.items.additionalProperties = true;
}

function filesFor(definition: string, { system, tools }: Conversation, toolsUrl: string) {
  return {
    'tools/recorded.yaml': tools.map(({ function: { name, description, parameters } }) => ({
      name,
      description,
      effect: READS.test(name) ? 'read' : 'write',
      input: parameters,
      http: { url: `${toolsUrl}/${name}` },
    })),
    [`agents/${definition}.yaml`]: {
      name: definition,
      instructions: system,
      tools: tools.map((tool) => ({ name: tool.function.name, authority: 'auto' })),
      loop: { maxSteps: 50 },
      // The recordings are full of order numbers and ids, and none of them may be changed.
      privacy: { mask: ['card_number', 'iban'] },
    },
  };
}

function replyOf(message: WireMessage | undefined): ScriptedReply {
  if (message === undefined) return { text: CLOSING_WORDS };
  const calls = message.tool_calls?.map(({ id, function: call }) => ({
    id,
    name: call.name,
    rawArguments: call.arguments,
  }));
  return { text: message.content ?? undefined, calls };
}

/**
 * Requests carry nothing that the recordings lack, so the servers know a conversation only by its opening words,
 * and a call by its tool and arguments. Those that look alike take turns.
 */
async function startServers() {
  const playing = new Map<string | null, Playing>();
  const awaited = new Map<string | undefined, { by: Playing; result: string }>();

  const model = await startModelServer(async (request) => {
    const history = request.messages.filter(({ role }) => role !== 'system');
    const by = playing.get(history[0].content)!;
    by.modelRequests.push(request);
    const [reply, ...later] = by.conversation.messages.slice(history.length);
    const keys = callsIn(reply ? [reply] : []).map((call) => canonicalize(call));
    await until(() => {
      if (keys.some((key) => awaited.has(key))) return false;
      for (const [index, key] of keys.entries()) awaited.set(key, { by, result: later[index].content! });
      return true;
    }, 'an identical call of another conversation to be made');
    return replyOf(reply);
  });

  const tools = await startToolServer(({ path, body }) => {
    const call = { tool: path.slice(1), args: body };
    const key = canonicalize(call);
    const expected = awaited.get(key);
    if (expected === undefined) throw new Error(`No recording awaits the call ${key}.`);
    awaited.delete(key);
    expected.by.performed.push(call);
    return text(expected.result);
  });

  return { model, tools, playing };
}

/** A project for one of `RECORDINGS`. Serve it, then pass the server to `playAll`. */
export async function createRecordedProject({ definition, file }: (typeof RECORDINGS)[number]) {
  const conversations = readJsonLines<Conversation>(sharedDataPath('conversations', file));
  conversations.forEach(allowMoreInFlights);
  const { model, tools, playing } = await startServers();
  const project = createProject({
    'belay.yaml': settingsFor(model),
    ...filesFor(definition, conversations[0], tools.url),
  });

  /** `runs` holds one trajectory for each user message. */
  async function play(server, conversation: Conversation) {
    const opening = conversation.messages[0].content;
    const seen: Playing = { conversation, modelRequests: [], performed: [] };
    await until(() => !playing.has(opening) && playing.set(opening, seen), 'a like conversation to end');
    try {
      const runs = [];
      for (const { content } of conversation.messages.filter(({ role }) => role === 'user')) {
        runs.push(await server.run({ definition, thread: conversation.id, intent: content }));
      }
      return { ...seen, runs };
    } finally {
      playing.delete(opening);
    }
  }

  return {
    project,
    conversations,

    async playAll(server) {
      const played: Awaited<ReturnType<typeof play>>[] = [];
      const queue = conversations.entries();
      const work = async () => {
        for (const [index, conversation] of queue) played[index] = await play(server, conversation);
      };
      await Promise.all(Array.from({ length: THREADS_AT_ONCE }, work));
      return played;
    },

    async close() {
      await project.close();
      await Promise.all([model.close(), tools.close()]);
    },
  };
}
