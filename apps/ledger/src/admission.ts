import {
  messageOf,
  refuse,
  RefusedError,
  runIdOf,
  sha256,
  type Definition,
  type Intent,
} from '@belay/contracts';
import { initialRun, isOver, type CommandOf, type RunState } from '@belay/core';
import { keyOf, screenCall, validateAgainst } from '@belay/policy';
import { traced, type Tracer } from '@belay/service';
import type { DefinitionApi } from './api/definition-api.ts';
import type { Runs } from './runs.ts';
import type { Turns } from './turns.ts';

export type Applicant = Omit<CommandOf<'start'>, 'type' | 'memoryKey'>;

/** The one way that a run starts, whoever asks for it. */
export class Admission {
  readonly #definitions: DefinitionApi;
  readonly #runs: Runs;
  readonly #turns: Turns;
  readonly #tracer: Tracer | undefined;

  constructor(definitions: DefinitionApi, runs: Runs, turns: Turns, tracer?: Tracer) {
    this.#definitions = definitions;
    this.#runs = runs;
    this.#turns = turns;
    this.#tracer = tracer;
  }

  /** Safe to repeat. Throws `RefusedError` for an intent that the definition does not accept. */
  admit(applicant: Applicant): Promise<RunState> {
    const span = {
      name: `admit ${applicant.intent.definition}`,
      kind: 'internal',
      parent: applicant.traceparent,
    } as const;
    return traced(this.#tracer, span, (traceparent) => this.#admit({ ...applicant, traceparent }));
  }

  async #admit(applicant: Applicant): Promise<RunState> {
    const { intent, version } = applicant;
    const runId = runIdOf(intent.definition, intent.id);
    const latest = await this.#definitions.read({ name: intent.definition }).catch(async (error: unknown) => {
      // The runs of a retired definition still answer resends, and their parents.
      if (await this.#runs.exists(runId)) return (await this.#runs.load(runId)).state.pinned;
      throw error;
    });
    const pinned =
      version === undefined ? latest : await this.#definitions.read({ name: intent.definition, version });
    const { input, memory, thread } = pinned.definition;
    // A resend is answered by its run, even if a newer version would refuse it.
    const screens = (input ?? memory ?? thread) !== undefined && !(await this.#runs.exists(runId));
    const memoryKey = screens ? await this.#screen(pinned.definition, runId, applicant) : undefined;
    const call = applicant.call && screenCall(initialRun(runId, pinned), applicant.call);
    const { state } = await this.#runs.execute(
      runId,
      { type: 'start', ...applicant, memoryKey, call },
      { pinned },
    );
    // Before answering, so that messages sent one after another keep their order.
    if (state.stage === 'queued' && !isOver(state)) await this.#turns.join(state);
    return state;
  }

  /** Gives the memory's key. The thread is bound last, so an intent that is refused binds nothing. */
  async #screen(
    definition: Definition,
    runId: string,
    { intent, actor }: Applicant,
  ): Promise<string | undefined> {
    checkInput(definition, intent);
    const key = (field: string, source: string): string => {
      try {
        return keyOf(source, {
          input: intent.input ?? {},
          run: { id: runId, requester: actor.name, calls: [] },
        });
      } catch (error) {
        throw new RefusedError(
          refuse('invalid', `${field} of ${definition.name} has no value here: ${messageOf(error)}.`),
        );
      }
    };
    const memoryKey =
      definition.memory?.key === undefined ? undefined : key('memory.key', definition.memory.key);
    if (definition.thread && intent.thread) {
      await this.#turns.bind(
        definition.name,
        intent.thread,
        sha256(key('thread.key', definition.thread.key)),
      );
    }
    return memoryKey;
  }
}

function checkInput({ name, input }: Definition, intent: Intent): void {
  const problem = input && validateAgainst(input, intent.input ?? {});
  if (problem)
    throw new RefusedError(refuse('invalid', `The input does not fit the schema of ${name}: ${problem}.`));
}
