import type { ToolOutcome, ToolSpec } from '@belay/contracts';
import { retryTime } from '@belay/core';
import { checkArguments, withDefaults } from '@belay/policy';
import { sleep, type Slot, type WorkerKit } from '@belay/service';
import type { Invocation, Tools } from '@belay/tools';
import { attempt } from './attempt.ts';

export interface Read {
  readonly tool: ToolSpec;
  readonly invocation: Omit<Invocation, 'attempt' | 'readOnly' | 'signal'>;
  readonly signal: AbortSignal;
  /** Other work has it during the pauses. */
  readonly slot: Slot;
  /** Attempts that failed before this piece of work. */
  readonly earlier?: number;
  /** How many attempts to make here, given a failure that may pass. */
  readonly attemptsAfter: (failure: ToolOutcome) => number;
}

const LONGEST_PAUSE_MS = 30_000;

/** Makes attempts at a read that a definition names. Throws if the tool or its arguments are not fit for one. */
export async function retryingRead(
  { platform, aborts }: WorkerKit,
  tools: Tools,
  { tool, invocation: given, signal, slot, earlier = 0, attemptsAfter }: Read,
): Promise<ToolOutcome> {
  if (tool.effect !== 'read') throw new Error(`${tool.name} is not a read tool.`);
  const problem = checkArguments(tool.input, given.args);
  if (problem !== undefined) throw new Error(`The arguments for ${tool.name} are not valid: ${problem}`);
  // A code tool fills in its own, which may be new each time.
  const args = tool.connection.kind === 'code' ? given.args : withDefaults(tool.input, given.args);
  for (let tries = 1; ; tries++) {
    const invocation = { ...given, args, attempt: earlier + tries, readOnly: true };
    const outcome = await aborts.during(given.runId, (controller) =>
      attempt(tools, platform.clock, { tool, invocation, controller }),
    );
    if (outcome.status === 'ok' || (outcome.status === 'failed' && !outcome.transient)) return outcome;
    const pauseMs = retryTime(0, tries, outcome.retryAfterMs);
    if (tries >= attemptsAfter(outcome) || pauseMs > LONGEST_PAUSE_MS) return outcome;
    await slot.vacateDuring(sleep(platform.clock, pauseMs, signal));
    if (signal.aborted) return outcome;
  }
}
