// Derives a run again from its log and its pinned definition. It reaches no model and no tool.
import {
  hashOf,
  jsonObject,
  named,
  refuse,
  RefusedError,
  STAND_IN,
  type Difference,
  type EventOf,
  type JsonObject,
  type Prompt,
  type Replay,
  type ReplyCap,
  type Within,
} from '@belay/contracts';
import {
  assemblePrompt,
  draw,
  promptHash,
  threadHistory,
  withCarried,
  type RunState,
  type ThreadHistory,
  type ThreadPart,
} from '@belay/core';
import {
  portable,
  promptFor,
  requestOf,
  withAttachments,
  withCap,
  withholding,
  withOutput,
} from '@belay/models';
import { reachUnder, withInstructions, withRoundedInstructions } from '@belay/policy';
import { LRUCache } from 'lru-cache';
import { GuardViews } from '../guard-views.ts';
import { BrokenLogError, receiptIn, requireRun, walkRun, type History, type Moment } from '../history.ts';
import { PastConversations } from '../past-conversations.ts';
import { checkUndoCall } from './undo-calls.ts';
import { Rejudging } from './verdicts.ts';

/** One call of a model, whose prompt has been found to match its hash. */
interface ModelCall {
  readonly step: number;
  readonly model: string;
  readonly endpoint?: string | undefined;
  readonly use: string;
  readonly cap?: ReplyCap | undefined;
  readonly outputEnforced?: true | undefined;
  readonly withheld?: string[] | undefined;
  readonly run: RunState;
  readonly prompt: Prompt;
}

/** What the replay of one run keeps between its events. */
interface Progress {
  readonly report: Replay;
  readonly views: GuardViews;
  readonly rejudging: Rejudging;
  readonly onModelCall: ((call: ModelCall) => void) | undefined;
  use: string;
  thread?: ThreadHistory;
}

const CACHED_TEXT = 32 * 1024 * 1024;

/** Use one for many runs, and the history of a thread is folded only once. */
export class Replayer {
  readonly #history: History;
  readonly #within: Within;
  readonly #conversations: PastConversations;
  readonly #threadParts = new LRUCache<string, ThreadPart>({
    max: 4096,
    maxSize: CACHED_TEXT,
    sizeCalculation: ({ messages }) => messages.reduce((sum, { text }) => sum + text.length, 1),
  });

  /** The erased runs that the replay in hand has had to do without. */
  readonly #metErased = new Set<string>();

  /** With `within`, the runs of any other definition do not exist. */
  constructor(history: History, within?: Within) {
    const read: History['store']['read'] = async (...page) => {
      const texts = await history.store.read(...page);
      const receipt = receiptIn(texts.at(-1));
      if (receipt) this.#metErased.add(receipt.runId);
      return texts;
    };
    this.#history = { ...history, store: { read, readAll: (query) => history.store.readAll(query) } };
    this.#within = within;
    this.#conversations = new PastConversations(this.#history);
  }

  /** Stops at the first difference. Throws `RefusedError` if there is no such run. */
  replay(runId: string): Promise<Replay> {
    return this.#replay(runId, undefined);
  }

  /** The body of a request made for `step`, by default the last, or the prompt that a stand-in was given. */
  async request(runId: string, step: number, attempt?: number): Promise<JsonObject> {
    let [found, steps]: [ModelCall | undefined, number] = [undefined, 0];
    const { difference } = await this.#replay(runId, (call) => {
      if (call.step === step && (attempt === undefined || attempt === call.run.model.failures + 1))
        found = call;
      steps = call.step;
    });
    if (found) return bodyOf(await this.#filled(found));
    if (difference)
      throw new RefusedError(refuse('conflict', `Step ${step} cannot be rebuilt. ${difference.message}`));
    if (attempt !== undefined && step <= steps)
      throw new RefusedError(
        refuse('not_found', `Step ${step} has no request on record for attempt ${attempt}.`),
      );
    const known = steps === 0 ? 'no model call is on record' : `its last is ${steps}`;
    throw new RefusedError(refuse('not_found', `Run ${runId} has no step ${step}; ${known}.`));
  }

  async #filled(call: ModelCall): Promise<ModelCall> {
    const { runId } = call.run.summary;
    return {
      ...call,
      prompt: await withAttachments(call.prompt, (hash) => this.#history.content(hash, runId)),
    };
  }

  async #replay(runId: string, onModelCall: Progress['onModelCall']): Promise<Replay> {
    await requireRun(this.#history, runId, this.#within);
    this.#metErased.clear();
    const report: Replay = { runId, events: 0, prompts: 0, verdicts: 0, difference: null };
    const progress = { report, views: new GuardViews(), rejudging: new Rejudging(), onModelCall, use: '' };
    try {
      for await (const moment of walkRun(this.#history, runId)) {
        const difference = await this.#check(moment, progress);
        const [erased] = this.#metErased;
        if (difference && erased !== undefined)
          throw new RefusedError(refuse('gone', `Run ${runId} rests on run ${erased}, which was erased.`));
        if (difference) return { ...report, difference };
        report.events++;
      }
      return report;
    } catch (error) {
      if (!(error instanceof BrokenLogError)) throw error;
      return { ...report, difference: { seq: report.events, kind: 'log', message: error.message } };
    }
  }

  async #check(moment: Moment, progress: Progress): Promise<Difference | undefined> {
    const { event, after, before = after } = moment;
    const { seq } = event;
    progress.views.note(moment);
    switch (event.type) {
      case 'run_started': {
        const [recorded, derived] = [event.definitionHash, hashOf(after.pinned.definition)];
        const message = `Version ${event.definitionVersion} of ${event.definition} is not the one that the run was pinned to.`;
        return recorded === derived
          ? wrongSide(event)
          : { seq, kind: 'definition', message, recorded, derived };
      }
      case 'model_selected':
        progress.use = event.use;
        return undefined;
      case 'prompt_assembled':
        return this.#checkPrompt(
          { ...event, model: after.model.name, endpoint: after.model.endpoint, use: progress.use },
          before,
          progress,
        );
      case 'model_failed': {
        const { use, promptHash: hash } = event;
        if (use === undefined || hash === undefined) return undefined;
        return this.#checkPrompt({ ...event, use, promptHash: hash }, before, progress);
      }
      case 'undo_proposed':
        return checkUndoCall(this.#history, after, event);
      case 'permission_check': {
        const { overruledBy } = event;
        const successor =
          typeof overruledBy === 'number'
            ? await this.#history.definition(after.summary.definition, overruledBy)
            : overruledBy;
        const own = progress.views.of(event);
        const seen =
          own && (await this.#conversations.asSeen(own, event, reachUnder(own, undefined, successor)));
        const mismatch = progress.rejudging.compare(event, seen, before, successor);
        if (mismatch) return { seq, kind: 'verdict', ...mismatch };
        progress.report.verdicts++;
        return undefined;
      }
      default:
        return undefined;
    }
  }

  async #checkPrompt(
    logged: Pick<ModelCall, 'step' | 'model' | 'endpoint' | 'use' | 'cap' | 'outputEnforced' | 'withheld'> & {
      seq: number;
      promptHash: string;
      exactNumbers?: true;
    },
    run: RunState,
    progress: Progress,
  ): Promise<Difference | undefined> {
    const { seq, step, promptHash: recorded } = logged;
    progress.thread ??= await threadHistory(run, (runId) => this.#threadPart(runId));
    const filled = logged.exactNumbers ? withInstructions(run) : withRoundedInstructions(run);
    const prompt = assemblePrompt(withCarried(filled, progress.thread), progress.thread.earlier);
    const derived = promptHash(prompt);
    if (derived !== recorded) {
      const message = `The prompt of step ${step} is not the one that the log leads to.`;
      return { seq, kind: 'prompt', message, recorded, derived };
    }
    progress.report.prompts++;
    progress.onModelCall?.({ ...logged, run, prompt });
    return undefined;
  }

  async #threadPart(runId: string): Promise<ThreadPart> {
    const cached = this.#threadParts.get(runId);
    if (cached) return cached;
    let run: RunState | undefined;
    for await (const { after } of walkRun(this.#history, runId)) run = after;
    if (run === undefined)
      throw new BrokenLogError(runId, 0, 'is missing, and the thread goes on from that run');
    const part = {
      after: run.after,
      resumed: run.resumed,
      messages: run.messages,
      context: { compaction: run.context.compaction },
    };
    this.#threadParts.set(runId, part);
    return part;
  }
}

function bodyOf({ run, model, endpoint, use, cap, outputEnforced, withheld, prompt }: ModelCall): JsonObject {
  if (model === STAND_IN) return jsonObject.parse(prompt);
  const config = named(run.pinned.definition.models, use);
  if (config === undefined) throw new Error(`Definition ${run.summary.definition} holds no model ${use}.`);
  const enforcing = outputEnforced && withOutput(config, run.pinned.definition.output);
  // A call without an endpoint was made by 0.1.0, which sent roles and schemas as they were.
  const sent = endpoint === undefined ? prompt : portable(prompt);
  return requestOf(
    withCap(enforcing ?? config, cap),
    model,
    withholding(promptFor(endpoint, sent), withheld),
  );
}

/** Which rollout was running rests on another stream, so that is taken as it stands. The draw is made again. */
function wrongSide({
  seq,
  definition,
  definitionVersion,
  rollout,
}: EventOf<'run_started'>): Difference | undefined {
  if (rollout === undefined) return undefined;
  const derived = draw(definition, rollout).side;
  const recorded = definitionVersion === rollout.version ? 'candidate' : 'baseline';
  if (recorded === derived && rollout.side === derived) return undefined;
  const message = `The run is not on the side that it drew in the rollout of version ${rollout.version}.`;
  return { seq, kind: 'definition', message, recorded, derived };
}
