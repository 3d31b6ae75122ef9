import {
  conflictIfGone,
  refuse,
  RefusedError,
  shorten,
  type RequestOf,
  type Summary,
} from '@belay/contracts';
import {
  isOver,
  leavesOf,
  leftToDo,
  readFamily,
  refuseSequel,
  traceparentOf,
  writesOf,
  type RunState,
  type Sequel,
  type Write,
} from '@belay/core';
import type { Control } from '../control/control.ts';
import type { DefinitionApi } from '../definitions/definition-api.ts';
import { loadOwned } from '../runs/may-steer.ts';
import type { Runs } from '../runs/runs.ts';
import type { Application, Sequels } from '../sequels/sequels.ts';

interface Dependencies {
  readonly runs: Runs;
  readonly control: Control;
  readonly definitions: DefinitionApi;
  readonly sequels: Sequels;
}

/** Starts the run that undoes another. */
export class UndoApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    deps.sequels.define('undo', (run, sequel) => this.#application(run, sequel));
  }

  /** Asking again gives the same run, unless that has ended and another could get further. */
  async undo({ skip: asked = [], ...request }: RequestOf<'undo_run'>): Promise<Summary> {
    const { runs, control, sequels } = this.#deps;
    const { runId, actor } = request;
    const run = await loadOwned(runs, control, request, 'undoing');
    const ancestors = await this.#ancestors(run);
    check(run, ancestors);
    const family = await readFamily(runId, (id) => runs.find(id)).catch(
      conflictIfGone(`Run ${runId} cannot be undone without the runs that came from it`),
    );
    const writes = writesOf(runId, family);
    const stranger = asked.find((id) => !leavesOf(writes).some(({ ref }) => ref.callId === id));
    if (stranger !== undefined)
      throw new RefusedError(
        refuse('invalid', `Run ${runId} made no write ${JSON.stringify(shorten(stranger, 64))}.`),
      );

    const last = run.sequels.at(-1);
    const earlier = last?.isStarted ? family.get(last.sequelId) : undefined;
    const skip = [...new Set([...(last?.skip ?? []), ...asked])];
    const skipsMore = skip.length > (last?.skip?.length ?? 0);
    const hasEnded = earlier !== undefined && isOver(earlier);
    if (last && skipsMore && !hasEnded)
      throw cannotUndo(
        run,
        `run ${last.sequelId} is undoing it already. To skip a write, cancel that run first.`,
      );
    const goesOn = hasEnded && (skipsMore || (await this.#mayGetFurther(earlier, writes)));
    const after = goesOn ? run.sequels.length : 0;
    const root = ancestors.at(-1);
    if (root) await runs.execute(root.summary.runId, { type: 'note_child_undo', childRunId: runId });
    return (await sequels.request(runId, { kind: 'undo', actor, after, skip })).summary;
  }

  /** An undo that found no call to make would stop at the same write, until the definition changes. */
  async #mayGetFurther({ summary, undo }: RunState, writes: readonly Write[]): Promise<boolean> {
    if (leftToDo(writes, undo?.skip).length === 0) return false;
    if (summary.fault !== 'agent' || undo?.delegated.length) return true;
    const latest = await this.#deps.definitions.read({ name: summary.definition });
    // After a rollback the live version is an earlier one.
    return latest.version !== summary.definitionVersion;
  }

  /** Nearest first. */
  async #ancestors({ origin: { parent } }: RunState): Promise<RunState[]> {
    if (parent === undefined) return [];
    const { state } = await this.#deps.runs.load(parent.runId);
    return [state, ...(await this.#ancestors(state))];
  }

  /** It joins the conversation of the run that it undoes: as a child, as a turn of the thread, or simply after it. */
  async #application(run: RunState, { intentId, skip, parent }: Sequel): ReturnType<Application> {
    const { runId, definition, undoneBy } = run.summary;
    const root = ((await this.#ancestors(run)).at(-1) ?? run).summary;
    const thread = parent ? null : root.thread;
    const isLastAChild = run.sequels.at(-2)?.parent !== undefined;
    return {
      // Without the metadata, so that whoever matches outcomes by it does not take this one for the run's.
      intent: { definition, id: intentId, intent: `Undo run ${runId}.`, input: run.input, thread },
      undoOf: runId,
      undo: {
        skip,
        ...(!parent && thread === null && { after: (isLastAChild ? undefined : undoneBy) ?? root.runId }),
        ...(thread !== null && root.definition !== definition && { threadOf: root.definition }),
      },
      parent,
      traceparent: traceparentOf(run),
    };
  }
}

function check(run: RunState, ancestors: readonly RunState[]): void {
  const { undoOf } = run.summary;
  if (undoOf !== undefined)
    throw cannotUndo(run, `it is itself an undo. To go on with it, undo run ${undoOf} again.`);
  const refusal = refuseSequel(run, 'undo');
  if (refusal) throw new RefusedError(refusal);
  const open = ancestors.find((it) => !isOver(it));
  if (open) throw cannotUndo(run, `it is part of run ${open.summary.runId}, which has not ended.`);
}

function cannotUndo({ summary }: RunState, why: string): RefusedError {
  return new RefusedError(refuse('conflict', `Run ${summary.runId} cannot be undone: ${why}`));
}
