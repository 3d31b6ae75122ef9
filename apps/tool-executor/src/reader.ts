import {
  messageOf,
  named,
  type JsonObject,
  type NamedRead,
  type RecordRead,
  type ToolOutcome,
} from '@belay/contracts';
import { checksOf, commandsRun, findCall, isReadOutage, reachFor, toolOf, type RunState } from '@belay/core';
import { completeArgs, ConversationReader, holds, readerArgs, scopeOf, type Scope } from '@belay/policy';
import { asWorker, onErased, type InHand, type WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { retryingRead } from './retrying-read.ts';

type ReadWork = InHand<'read_requested'>;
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

const NOTHING: ToolOutcome = { status: 'ok', result: null };

/** Makes the reads that a definition names. They have no effect, so they need no claim. */
export class Reader {
  readonly #kit: WorkerKit;
  readonly #tools: Tools;
  readonly #conversations = new ConversationReader();

  constructor(kit: WorkerKit, tools: Tools) {
    this.#kit = kit;
    onErased(kit.platform, ({ runIds }) => this.#conversations.forget(runIds));
    this.#tools = tools;
  }

  read(work: ReadWork): Promise<void> {
    const { runs, ledger, platform } = this.#kit;
    return this.#kit.take(work, async (own, { signal }) => {
      const reach = reachFor(expressionsFor(work, own));
      const run = await this.#conversations.read(own, reach, runs.fromStore(asWorker(work)));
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
      const outcome = read ? await this.#perform(work, run, read, args, signal) : NOTHING;
      if (test === undefined || outcome.status !== 'ok') return { args, outcome };
      return { args, outcome, happened: holds(test, { args, ...scope, result: outcome.result }) };
    } catch (error) {
      return { args, outcome: { status: 'failed', error: messageOf(error), transient: false } };
    }
  }

  #perform(
    work: ReadWork,
    run: RunState,
    read: NamedRead,
    args: JsonObject,
    signal: AbortSignal,
  ): Promise<ToolOutcome> {
    const { runId, callId = work.id, slot } = work;
    const { definition } = run.pinned;
    const invocation = {
      args,
      runId,
      callId,
      idempotencyKey: work.id,
      workspace: definition.workspace,
      masked: definition.privacy?.mask !== undefined,
      earlierCommands: commandsRun(run),
    };
    const tool = toolOf(definition, read.tool);
    // An outage is reported at once, so that the wait is in the log and holds no executor.
    const attemptsAfter = (failure: ToolOutcome): number =>
      isReadOutage(definition, work, failure) ? 1 : tool.attempts;
    const earlier = run.context.readOutage?.name === work.name ? run.context.readOutage.failures : 0;
    return retryingRead(this.#kit, this.#tools, { tool, invocation, signal, slot, earlier, attemptsAfter });
  }
}

/** All that `planOf` may evaluate for this read. */
function expressionsFor({ purpose, name, callId = '' }: ReadWork, run: RunState): string[] {
  const { definition } = run.pinned;
  const tool = findCall(run, callId)?.tool ?? '';
  const grant = named(definition.grants, tool);
  const parts = {
    verify: () => named(checksOf(run), name),
    context: () => named(definition.context ?? [], name),
    lookup: () => [named(grant?.lookup ?? [], name), grant?.bind],
    reconcile: () => named(definition.tools, tool)?.reconcile,
  };
  return [JSON.stringify(parts[purpose]() ?? null).replace(/\\[nrt]/g, ' ')];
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
  if (call && lookup) return { read: lookup, scope: { ...scope, args: completeArgs(run, call, scope) } };
  const reconciler = purpose === 'reconcile' && call && toolOf(definition, call.tool).reconcile;
  if (call && reconciler)
    return { read: reconciler, scope: { ...scope, args: call.judgedArgs }, test: reconciler.happened };
  throw new Error(`${definition.name} has no ${purpose} read named ${name}.`);
}
