import {
  isJsonObject,
  json,
  refuse,
  RefusedError,
  type Json,
  type McpAnswer,
  type RequestOf,
  type RunEvent,
} from '@belay/contracts';
import { answerField, clientAnswer, ownerOf, successIn } from '@belay/core';
import type { LoadedRun, Runs } from './runs.ts';

/**
 * A call may be merged into another run's review, and that run into a third only if it was judged again. Long chains
 * are rare.
 */
const MOST_MERGES = 16;

type RunReads = Pick<Runs, 'load' | 'events' | 'content'>;

/** How a call on the MCP surface stands now. For any key but its own, it does not exist. */
export async function readCall(
  runs: RunReads,
  request: RequestOf<'read_call'>,
  merges = 0,
): Promise<McpAnswer> {
  const { runId, within, keyId } = request;
  const run = await runs.load(runId, within);
  const { pinned, calls } = run.state;
  const [call] = calls;
  if (pinned.definition.driver !== 'mcp_external' || ownerOf(run.state) !== keyId || call === undefined)
    throw new RefusedError(refuse('not_found', `There is no run "${runId}".`));

  const events = await allEvents(runs, run);
  const merged = events.find((event) => event.type === 'mcp_call_merged');
  if (merged && merges < MOST_MERGES) return readCall(runs, { ...request, runId: merged.into }, merges + 1);

  const answer = clientAnswer(run.state, call, events);
  const success = successIn(events);
  if (answer.status !== 'executed' || success === undefined) return answer;
  const { refs, attachments = [] } = success;
  const ref = refs?.[answerField(run.state, success)];
  const read = async ({ hash }: { hash: string }): Promise<Json> =>
    json.parse(JSON.parse(await runs.content(run, hash)));
  const result = ref ? await read(ref) : answer.result;
  if (attachments.length === 0 || !Array.isArray(result)) return { ...answer, result };
  const data = await Promise.all(attachments.map(read));
  return { ...answer, result: result.map((block) => withData(block, data)) };
}

/** A block of an MCP server's result, as it was before its data became an attachment. */
function withData(block: Json, all: readonly Json[]): Json {
  if (!isJsonObject(block) || !['image', 'audio', 'resource'].some((it) => it === block.type)) return block;
  const { attachment, ...rest } = block;
  const data = typeof attachment === 'number' ? all[attachment] : undefined;
  if (data === undefined) return block;
  return isJsonObject(rest.resource)
    ? { ...rest, resource: { ...rest.resource, blob: data } }
    : { ...rest, data };
}

async function allEvents(runs: RunReads, run: LoadedRun): Promise<RunEvent[]> {
  const events: RunEvent[] = [];
  for (let more = true; more;) {
    const page = await runs.events(run, events.length);
    events.push(...page);
    more = page.length > 0;
  }
  return events;
}
