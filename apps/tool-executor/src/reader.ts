import {
  messageOf,
  named,
  type JsonObject,
  type Reader as NamedRead,
  type RecordRead,
  type ToolOutcome,
  type ToolSpec,
  type WorkOf,
} from '@belay/contracts';
import { checksOf, findCall, retryTime, toolOf, type RunState } from '@belay/core';
import { bindArgs, extend, holds, readerArgs, scopeOf, validateAgainst, type Scope } from '@belay/policy';
import { asWorker, sleep, type WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { attempt } from './attempt.ts';

type ReadWork = WorkOf<'read_requested'>;
type Finding = Omit<RecordRead, 'taskId'>;

/** One read as its definition describes it. */
interface Plan {
  readonly read: NamedRead | undefined;
  readonly scope: Scope;
  /** Without this, nothing is read. */
  readonly when?: string;
  /** What to make of the result. */
  readonly test?: string;
}

const LONGEST_PAUSE_MS = 30_000;
const NOTHING: ToolOutcome = { status: 'ok', result: null };

/** Makes the reads that a definition names. They have no effect, so they need no claim. */
export class Reader {
  readonly #kit: WorkerKit;
  readonly #tools: Tools;

  constructor(kit: WorkerKit, tools: Tools) {
    this.#kit = kit;
    this.#tools = tools;
  }

  read(work: ReadWork): Promise<void> {
    const { ledger, platform } = this.#kit;
    return this.#kit.take(work, async (run, signal) => {
      const finding = await this.#find(work, run, signal);
      // A read cut off by a shutdown would count against the run. Another executor will make it.
      platform.closing.throwIfAborted();
      await ledger.ask('record_read', { runId: work.runId, taskId: work.id, ...finding }, asWorker(work));
    });
  }

  async #find(work: ReadWork, run: RunState, signal: AbortSignal): Promise<Finding> {
    let args: JsonObject = {};
    try {
      const { read, scope, when, test } = planOf(work, run, this.#kit.platform.clock.now());
      if (when !== undefined && !holds(when, scope)) return { args, outcome: NOTHING, skipped: true };
      if (read) args = readerArgs(read, scope);
      const outcome = read
        ? await this.#withRetries(work, run, readTool(run, read, args), args, signal)
        : NOTHING;
      if (test === undefined || outcome.status !== 'ok') return { args, outcome };
      return { args, outcome, happened: holds(test, extend(scope, { args, result: outcome.result })) };
    } catch (error) {
      return { args, outcome: { status: 'failed', error: messageOf(error), transient: false } };
    }
  }

  async #withRetries(
    work: ReadWork,
    run: RunState,
    tool: ToolSpec,
    args: JsonObject,
    signal: AbortSignal,
  ): Promise<ToolOutcome> {
    const { platform, aborts } = this.#kit;
    const { runId, callId = work.id } = work;
    const { workspace } = run.pinned.definition;
    for (let tries = 1; ; tries++) {
      const invocation = {
        args,
        runId,
        callId,
        attempt: tries,
        idempotencyKey: work.id,
        workspace,
        readOnly: true,
      };
      const outcome = await aborts.during(runId, (controller) =>
        attempt(this.#tools, platform.clock, { tool, invocation, controller }),
      );
      if (outcome.status === 'ok' || (outcome.status === 'failed' && !outcome.transient)) return outcome;
      const pauseMs = retryTime(0, tries, outcome.retryAfterMs);
      if (tries >= tool.attempts || pauseMs > LONGEST_PAUSE_MS) return outcome;
      await sleep(platform.clock, pauseMs, signal);
      if (signal.aborted) return outcome;
    }
  }
}

/** In a reconciler's `happened`, `args` stays the call's. In a check's `expect`, it is the read's own. */
function planOf({ purpose, name, callId = '' }: ReadWork, run: RunState, now: number): Plan {
  const { definition } = run.pinned;
  const call = findCall(run, callId);
  const scope = scopeOf(run, call, now);
  const check = purpose === 'verify' && named(checksOf(run), name);
  if (check) return { read: check.read, scope, when: check.when, test: check.expect };
  const source = purpose === 'context' && named(definition.context ?? [], name);
  if (source && source.kind === 'tool') return { read: source, scope };
  const lookup =
    purpose === 'lookup' && named(named(definition.grants, call?.tool ?? '')?.lookup ?? [], name);
  if (call && lookup) return { read: lookup, scope: extend(scope, { args: bindArgs(run, call, scope) }) };
  const reconciler = purpose === 'reconcile' && call && toolOf(definition, call.tool).reconcile;
  if (call && reconciler)
    return { read: reconciler, scope: extend(scope, { args: call.judgedArgs }), test: reconciler.happened };
  throw new Error(`${definition.name} has no ${purpose} read named ${name}.`);
}

function readTool({ pinned }: RunState, { tool: name }: NamedRead, args: JsonObject): ToolSpec {
  const tool = toolOf(pinned.definition, name);
  if (tool.effect !== 'read') throw new Error(`${name} is not a read tool.`);
  const problem = validateAgainst(tool.input, args);
  if (problem !== undefined) throw new Error(`The arguments for ${name} are not valid: ${problem}`);
  return tool;
}
