import {
  asText,
  formatDuration,
  LIMITS,
  messageOf,
  wellFormed,
  type Clock,
  type Json,
  type JsonObject,
  type ToolOutcome,
  type ToolSpec,
} from '@belay/contracts';
import { evaluate, holds, keyOf, tryHolds } from '@belay/policy';
import type { Invocation, Tools } from '@belay/tools';

export interface Attempt {
  readonly tool: ToolSpec;
  readonly invocation: Omit<Invocation, 'signal'>;
  /** Aborted by whoever ends the run, or here at the time-out. */
  readonly controller: AbortController;
  readonly onLate?: (outcome: ToolOutcome) => void;
}

export class TimeoutError extends Error {}

/** Runs a tool once, within its time-out, and reads its result by `failedWhen`, `ref` and `select`. */
export async function attempt(
  tools: Tools,
  clock: Clock,
  { tool, invocation, controller, onLate }: Attempt,
): Promise<ToolOutcome> {
  const cancelTimer = clock.after(tool.timeoutMs, () => {
    controller.abort(new TimeoutError(`It timed out after ${formatDuration(tool.timeoutMs)}.`));
  });
  const { args } = invocation;
  const read = (outcome: ToolOutcome): ToolOutcome =>
    withRef(tool, args, withFailedWhen(tool, args, withSelected(tool, args, outcome)));
  try {
    return read(
      await tools.perform(
        tool,
        { ...invocation, signal: controller.signal },
        onLate && ((late) => onLate(read(late))),
      ),
    );
  } finally {
    cancelTimer();
  }
}

/** An error that a tool answers with is sure only if the tool cannot act, or `failedWhen` knows it. */
function isSureError({ effect, failedWhen }: ToolSpec, args: JsonObject, result: Json): boolean {
  return effect === 'read' || (failedWhen !== undefined && tryHolds(failedWhen, { args, result }) === true);
}

function withFailedWhen(tool: ToolSpec, args: JsonObject, outcome: ToolOutcome): ToolOutcome {
  const { name, failedWhen } = tool;
  if (outcome.status === 'unknown' && outcome.result !== undefined && isSureError(tool, args, outcome.result))
    return { status: 'failed', error: outcome.error, transient: false };
  if (failedWhen === undefined || outcome.status !== 'ok') return outcome;
  const { result, selected } = outcome;
  const quoting = (words: string): { error: string; withheld?: Json } =>
    selected === undefined
      ? { error: `${words}: ${asText(result)}` }
      : { error: `${words}: ${asText(selected)}`, withheld: result };
  try {
    if (!holds(failedWhen, { args, result })) return outcome;
    return { status: 'failed', ...quoting(`${name} reported a failure`), transient: false };
  } catch (error) {
    // A result of a shape that nobody foresaw proves neither success nor failure.
    const problem = `Its failedWhen could not be evaluated (${messageOf(error)})`;
    return { status: 'unknown', ...quoting(`${problem} on the result`) };
  }
}

function withRef({ ref }: ToolSpec, args: JsonObject, outcome: ToolOutcome): ToolOutcome {
  if (ref === undefined || outcome.status !== 'ok') return outcome;
  try {
    return { ...outcome, ref: keyOf(ref, { args, result: outcome.result }) };
  } catch {
    // The call succeeded all the same. Its result shows why it has no ref.
    return outcome;
  }
}

function withSelected({ select }: ToolSpec, args: JsonObject, outcome: ToolOutcome): ToolOutcome {
  if (select === undefined || outcome.status !== 'ok') return outcome;
  try {
    const selected = wellFormed(evaluate(select, { args, result: outcome.result }));
    if (Buffer.byteLength(JSON.stringify(selected)) > LIMITS.toolResultBytes)
      throw new Error('it gave more than a result may hold');
    return { ...outcome, selected };
  } catch (error) {
    // The whole is no substitute: `select` may be there to keep some of it from the model.
    const selected = `The tool answered, but its result is not shown, because the tool's select failed: ${messageOf(error)}`;
    return { ...outcome, selected };
  }
}
