import {
  messageOf,
  refuse,
  RefusedError,
  type Actor,
  type Attachment,
  type AttachmentRef,
  type Definition,
  type DefinitionVersion,
  type JsonObject,
  type ModelCall,
} from '@belay/contracts';
import {
  identityOf,
  idTaken,
  initialRun,
  isOver,
  ownerOf,
  refuseDerivedId,
  spareIdOf,
  threadStream,
  TRIGGER,
  type CommandOf,
  type RunState,
} from '@belay/core';
import { keyOf, screenCall, validateAgainst, validateMasked, type Masker } from '@belay/policy';
import { traced, type Tracer } from '@belay/service';
import type { DefinitionApi } from '../definitions/definition-api.ts';
import type { Control } from '../control/control.ts';
import { maskAttachment } from '../masking/commands.ts';
import { toKeep } from '../runs/attachments.ts';
import type { Runs } from '../runs/runs.ts';
import type { Messages } from '../queues/messages.ts';
import type { Turns } from '../queues/turns.ts';
import type { Placement, Sides } from '../rollouts/sides.ts';
import type { Names } from '../store/names.ts';
import { subjectIfAny } from './subject.ts';

export type Applicant = Omit<CommandOf<'start'>, 'type' | 'memoryKey' | 'subject' | 'rollout'> & {
  /** Belay chose the intent's id, as it does for every child run and MCP call. */
  readonly derivedId?: boolean;
};

interface Dependencies {
  readonly definitions: DefinitionApi;
  readonly names: Names;
  readonly runs: Runs;
  readonly sides: Sides;
  readonly turns: Turns;
  readonly messages: Messages;
  readonly control: Control;
}

/** The one way that a run starts, whoever asks for it. */
export class Admission {
  readonly #deps: Dependencies;
  readonly #tracer: Tracer | undefined;

  constructor(deps: Dependencies, tracer?: Tracer) {
    this.#deps = deps;
    this.#tracer = tracer;
  }

  /** Safe to repeat. Throws `RefusedError` for an intent that the definition does not accept. */
  admit(applicant: Applicant): Promise<RunState> {
    const span = {
      name: `admit ${applicant.intent.definition}`,
      kind: 'internal',
      parent: applicant.traceparent,
    } as const;
    return traced(this.#tracer, span, (traceparent) =>
      identityOf(applicant.actor) === TRIGGER && applicant.parent === undefined
        ? this.#admitTriggered({ ...applicant, traceparent, derivedId: true })
        : this.#admit({ ...applicant, traceparent }),
    );
  }

  /** Throws as it would for a message with this input to this thread, and stores nothing. */
  async check(
    name: string,
    thread: string,
    { actor, input }: { actor: Actor; input: JsonObject },
  ): Promise<void> {
    const { definition } = await this.#deps.definitions.read({ name });
    if (definition.driver === 'mcp_external')
      throw new RefusedError(refuse('invalid', `${name} takes only MCP calls, and holds no conversation.`));
    await this.#deps.turns.check(
      threadStream(name, thread),
      name,
      actor,
      keysOf(definition, this.#deps.names.masker(definition), input, '', actor).threadKey(),
    );
  }

  /**
   * A caller's run may already have the trigger's intent id. That is not the trigger's run, which then takes a spare
   * id.
   */
  async #admitTriggered(applicant: Applicant): Promise<RunState> {
    const { intent } = applicant;
    try {
      return await this.#admit(applicant);
    } catch (error) {
      if (!(error instanceof RefusedError) || error.refusal.code !== 'conflict') throw error;
      const { state } = await this.#deps.runs.load(await this.#deps.names.runId(applicant));
      if (ownerOf(state) === TRIGGER) throw error;
      return this.#admit({ ...applicant, intent: { ...intent, id: spareIdOf(intent.id) } });
    }
  }

  async #admit({ derivedId, ...applicant }: Applicant): Promise<RunState> {
    const { sides, runs, turns, messages, control } = this.#deps;
    const { intent, actor } = applicant;
    const runId = await this.#deps.names.runId(applicant);
    const placement =
      (await sides.place(runId, applicant)) ?? (await this.#placeResend(runId, intent.definition));
    const { pinned, rollout } = placement;
    const chosenByCaller = !(derivedId || applicant.parent || applicant.call);
    const reserved = chosenByCaller ? refuseDerivedId(pinned.definition, intent.id) : undefined;
    const { input, memory } = pinned.definition;
    // A resend is answered by its run, even if a newer version would refuse it.
    // An undo is not screened, since its input and its thread are those of a run that was.
    const screens =
      !applicant.undoOf &&
      Boolean(reserved ?? input ?? memory ?? intent.thread) &&
      !(await runs.exists(runId));
    if (screens && reserved) throw new RefusedError(reserved);
    const subject = await this.#subject(pinned.definition, runId, applicant);
    const memoryKey = screens ? await this.#screen(pinned.definition, runId, applicant) : undefined;
    if (!(await sides.keep(placement))) return this.#admit({ derivedId, ...applicant });
    const call = applicant.call && this.#screenCall(pinned, runId, applicant.call);
    const attachments = intent.attachments?.length
      ? await this.#keep(pinned, runId, intent.attachments)
      : applicant.attachments;
    const start = { type: 'start', ...applicant, attachments, memoryKey, subject, call, rollout } as const;
    const { state } = await runs.execute(runId, start, { pinned });
    if (ownerOf(state) !== identityOf(actor) && !(await control.holds(actor, 'runs:read', intent.definition)))
      throw new RefusedError(idTaken(intent.id));
    // Join the thread before answering, so that messages sent one after another keep their order.
    if (state.stage === 'queued' && !isOver(state)) await messages.announce(state, await turns.join(state));
    return state;
  }

  /** A retired definition starts no run, but a resend for an existing run, or from its parent, must still be answered. */
  async #placeResend(runId: string, name: string): Promise<Placement> {
    const { runs, definitions } = this.#deps;
    return { pinned: (await runs.find(runId))?.pinned ?? (await definitions.read({ name })) };
  }

  /** A new run without one could never be found, unless it is erased with the run that it came from. */
  async #subject(definition: Definition, runId: string, applicant: Applicant): Promise<string | undefined> {
    if (definition.privacy?.subject === undefined) return undefined;
    const { intent, actor, parent, fork, resultOf, undoOf, retryOf } = applicant;
    const [masker, input] = [this.#deps.names.masker(definition), intent.input ?? {}];
    const subject = subjectIfAny(definition, { input: masker.object(input), runId, requester: actor.name });
    if (subject ?? parent ?? fork ?? resultOf ?? undoOf ?? retryOf ?? (await this.#deps.runs.exists(runId)))
      return subject;
    checkInput(definition, masker, input);
    const problem = `privacy.subject of ${definition.name} has no value here: ${definition.privacy.subject} must come to a number or a text${masker.isEmpty ? '' : ', and to no masked card number or IBAN'}.`;
    throw new RefusedError(refuse('invalid', problem));
  }

  /** A resend is only compared with its run, so one that differs leaves nothing in the store. */
  async #keep(
    pinned: DefinitionVersion,
    runId: string,
    attachments: readonly Attachment[],
  ): Promise<AttachmentRef[]> {
    const { runs, names } = this.#deps;
    const run = await runs.find(runId);
    if (run === undefined) return runs.keep(pinned, attachments);
    return attachments.map(
      (it) => toKeep(maskAttachment(names.masker(run.pinned.definition), it), names.salter).ref,
    );
  }

  /** The tool would get the masked arguments. They go on unmasked, since a resend is masked by its run's version. */
  #screenCall(pinned: DefinitionVersion, runId: string, call: ModelCall): ModelCall {
    const args = this.#deps.names.masker(pinned.definition).object(call.args);
    return { ...screenCall(initialRun(runId, pinned), { ...call, args }), args: call.args };
  }

  /**
   * Checks the intent, and returns the run's memory key. The thread is entered last, so that a refused intent does not
   * become its owner.
   */
  async #screen(
    definition: Definition,
    runId: string,
    { intent, actor }: Applicant,
  ): Promise<string | undefined> {
    const masker = this.#deps.names.masker(definition);
    const { memoryKey, threadKey } = keysOf(definition, masker, intent.input ?? {}, runId, actor);
    if (intent.thread) {
      const stream = threadStream(definition.name, intent.thread.toWellFormed());
      await this.#deps.turns.enter(stream, definition.name, actor, threadKey());
    }
    return memoryKey;
  }
}

/**
 * Checks the input, and gives what follows from its masked form, which is all that a retry or a trigger has. Only a run
 * in a thread needs `threadKey` to have a value.
 */
function keysOf(
  definition: Definition,
  masker: Masker,
  given: JsonObject,
  runId: string,
  actor: Actor,
): { memoryKey: string | undefined; threadKey: () => string | undefined } {
  checkInput(definition, masker, given);
  const input = masker.object(given);
  const { name, memory, thread } = definition;
  const key = (field: string, source: string): string => {
    try {
      return keyOf(source, { input, run: { id: runId, requester: actor.name, calls: [] } });
    } catch (error) {
      throw new RefusedError(
        refuse('invalid', `${field} of ${name} has no value here: ${messageOf(error)}.`),
      );
    }
  };
  return {
    memoryKey: memory?.key === undefined ? undefined : key('memory.key', memory.key),
    threadKey: () => thread?.key && key('thread.key', thread.key),
  };
}

function checkInput({ name, input }: Definition, masker: Masker, given: JsonObject): void {
  const problem = input && (masker.isEmpty ? validateAgainst : validateMasked)(input, given);
  if (problem)
    throw new RefusedError(
      refuse('invalid', `The input does not fit the schema of ${name}: ${masker.text(problem)}.`),
    );
}
