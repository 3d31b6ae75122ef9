import {
  messageOf,
  named,
  type JsonObject,
  type RecordRead,
  type ToolOutcome,
  type ToolSpec,
  type WorkOf,
} from '@belay/contracts';
import { findCall, retryTime, toolOf, type Call, type RunState } from '@belay/core';
import { bindArgs, extend, holds, readerArgs, scopeOf, validateAgainst, type Scope } from '@belay/policy';
import { asWorker, sleep, type WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { attempt } from './attempt.ts';

type ReadWork = WorkOf<'read_requested'>;
type Finding = Omit<RecordRead, 'taskId'>;

const LONGEST_PAUSE_MS = 30_000;

/** Makes the reads that a definition names: lookups and reconcilers. They have no effect, so they need no claim. */
export class Reader {
  readonly #kit: WorkerKit;
  readonly #tools: Tools;

  constructor(kit: WorkerKit, tools: Tools) {
    this.#kit = kit;
    this.#tools = tools;
  }

  read(work: ReadWork): Promise<void> {
    const { aborts, runs, ledger, platform } = this.#kit;
    return aborts.during(work.runId, async ({ signal }) => {
      const run = await runs.awaiting(work);
      const call = run && findCall(run, work.callId);
      if (run === undefined || call === undefined) return;
      const finding = await this.#find(work, run, call, signal);
      // A read cut off by a shutdown would deny the call. Another executor will make it.
      platform.closing.throwIfAborted();
      await ledger.ask('record_read', { runId: work.runId, taskId: work.id, ...finding }, asWorker(work));
    });
  }

  async #find(work: ReadWork, run: RunState, call: Call, signal: AbortSignal): Promise<Finding> {
    const { definition } = run.pinned;
    const tool = toolOf(definition, work.tool);
    const reconciler = work.purpose === 'reconcile' ? toolOf(definition, call.tool).reconcile : undefined;
    const reader = reconciler ?? named(named(definition.grants, call.tool)?.lookup ?? [], work.name);
    let scope: Scope;
    let args: JsonObject = {};
    try {
      if (reader === undefined || tool.effect !== 'read')
        throw new Error(`${work.tool} is not a read tool here.`);
      const runScope = scopeOf(run, call, this.#kit.platform.clock.now());
      scope = extend(runScope, { args: reconciler ? call.judgedArgs : bindArgs(run, call, runScope) });
      args = readerArgs(reader, scope);
      const problem = validateAgainst(tool.input, args);
      if (problem !== undefined) throw new Error(`The arguments for ${tool.name} are not valid: ${problem}`);
    } catch (error) {
      return { args, outcome: { status: 'failed', error: messageOf(error), transient: false } };
    }
    const outcome = await this.#withRetries(work, tool, args, signal);
    if (reconciler === undefined || outcome.status !== 'ok') return { args, outcome };
    return {
      args,
      outcome,
      happened: tryHolds(reconciler.happened, extend(scope, { result: outcome.result })),
    };
  }

  async #withRetries(
    work: ReadWork,
    tool: ToolSpec,
    args: JsonObject,
    signal: AbortSignal,
  ): Promise<ToolOutcome> {
    const { platform, aborts } = this.#kit;
    const { runId, callId } = work;
    for (let tries = 1; ; tries++) {
      const invocation = { args, runId, callId, attempt: tries, idempotencyKey: work.id };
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

function tryHolds(condition: string, scope: Scope): boolean | undefined {
  try {
    return holds(condition, scope);
  } catch {
    return undefined;
  }
}
