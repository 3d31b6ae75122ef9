// What a fork or a retry takes from its origin, and the state that it begins in.
import {
  attachmentsOf,
  hashOf,
  named,
  refuse,
  sha256,
  type Definition,
  type Inheritance,
  type Message,
  type Refusal,
} from '@belay/contracts';
import { childrenOf } from './children.ts';
import { isFromUser } from '../grounding/provenance.ts';
import { newCall } from './evolve-call.ts';
import { nextMove } from './next-move.ts';
import { openingOf, resuming } from './resumed.ts';
import { allCalls, holdsStep, type Call, type ContextState, type RunState } from './state.ts';

export interface Fork {
  /** The origin as it stood at the point to go on from. */
  readonly origin: RunState;
  /** The event that was asked for, which is at or after that point. */
  readonly seq: number;
  readonly model?: string | undefined;
}

/** Whether every call has its answer. A final answer or a hand-off would leave a fork nothing to do. */
export function isForkPoint(state: RunState): boolean {
  return (
    !state.calls.some(holdsStep) && state.review.answer === undefined && nextMove(state).is !== 'hand_off'
  );
}

export function refuseFork({ pinned }: RunState, { origin, model }: Fork): Refusal | undefined {
  const { name, models, workflow } = pinned.definition;
  const version = `Version ${pinned.version} of ${name}`;
  if (model !== undefined && !named(models, model)) {
    const known = models.map((it) => it.name).join(', ');
    return refuse('invalid', `${version} names no model ${JSON.stringify(model)}; it names ${known}.`);
  }
  if (workflow && origin.workflow.current && !named(workflow, origin.workflow.current.name))
    return refuse(
      'invalid',
      `${version} has no stage ${origin.workflow.current.name}, which the run had reached.`,
    );
  return undefined;
}

/** Context is kept where the fork's version would have read it in the same way. The fork loads the rest. */
export function inheritanceOf(fork: RunState, origin: RunState): Inheritance {
  const [was, is] = [origin.pinned.definition, fork.pinned.definition];
  const sources = Object.entries(origin.context.sources).filter(
    ([name, { ok }]) => readsAlike(was, is, name) && (ok || named(is.context ?? [], name)?.optional),
  );
  const briefedAlike =
    hashOf([was.context, Boolean(was.memory)]) === hashOf([is.context, Boolean(is.memory)]);
  const isRetry = fork.summary.retryOf !== undefined;
  const said = origin.messages.slice(1);
  // A retry's prompt begins as its origin's did, so a provider's cache still holds it.
  const messages = isRetry ? said : said.map((message) => withNewIds(message, fork.summary.runId));
  const resumed = isRetry ? resuming(origin) : origin.resumed;
  const attachments = messages.flatMap(attachmentsOf);
  return {
    after: origin.after,
    ...(origin.wholeThread && { wholeThread: true }),
    ...(origin.earlierDoubt && { earlierDoubt: true }),
    ...((origin.origin.parent ?? origin.forkOfChild) && { forkOfChild: true }),
    ...(resumed && { resumed }),
    messages,
    ...(attachments.length > 0 && { attachments }),
    calls: allCalls(origin).flatMap((call) => toInherit(origin, call)),
    sources: Object.fromEntries(sources.map(([name, { step: _step, ...found }]) => [name, found])),
    stale: sources.filter(([, { step }]) => step !== origin.step).map(([name]) => name),
    ...(is.memory && origin.context.notes && { notes: [...origin.context.notes] }),
    ...(briefedAlike && origin.context.briefing && { grounding: origin.context.briefing.text }),
    ...(origin.context.compaction && { compaction: origin.context.compaction }),
    ...(is.workflow && origin.workflow.current && { stage: origin.workflow.current.name }),
    reviewed: origin.review.reviewed,
    ...(origin.provenance.tainted && { tainted: true }),
    ...(!isFromUser(origin) && { noUser: true }),
  };
}

function toInherit(origin: RunState, call: Call): Inheritance['calls'] {
  const { tool, judgedArgs: args, phase, replaced } = call;
  if (holdsStep(call)) return [];
  const { status, result } = phase.is === 'answered' ? phase : { status: 'pending' as const, result: null };
  const children = [...childrenOf(origin, call)];
  return [
    { tool, args, status, result, ...(children.length > 0 && { children }), ...(replaced && { replaced }) },
  ];
}

/** Whether two definitions fetch the context source `name` with the same tool and arguments. */
export function readsAlike(a: Definition, b: Definition, name: string): boolean {
  const [one, other] = [named(a.context ?? [], name), named(b.context ?? [], name)];
  if (one?.kind !== 'tool' || other?.kind !== 'tool') return false;
  return one.tool === other.tool && hashOf(one.args) === hashOf(other.args);
}

function withNewIds(message: Message, runId: string): Message {
  const renamed = <Part extends { callId: string }>(part: Part): Part => ({
    ...part,
    callId: `past_${sha256(`${runId} ${part.callId}`).slice(0, 20)}`,
  });
  if (message.role === 'assistant') return { ...message, calls: message.calls.map(renamed) };
  return message.role === 'tool' ? renamed(message) : message;
}

/** The history that a fork inherits. Its steps and limits start again from zero. */
export function inheritedHistory(
  state: RunState,
  { after, wholeThread, earlierDoubt, forkOfChild, noUser, resumed, messages, calls }: Inheritance,
): Partial<RunState> {
  return {
    after,
    wholeThread,
    earlierDoubt,
    forkOfChild,
    noUser,
    resumed,
    messages: [...openingOf(state, resumed), ...messages],
    pastSteps: calls.length > 0 ? [calls.map(pastCall)] : [],
  };
}

export function inheritedContext(context: ContextState, inherited: Inheritance): ContextState {
  const { sources, stale, notes, grounding, compaction } = inherited;
  return {
    ...context,
    sources: Object.fromEntries(
      Object.entries(sources).map(([name, found]) => [
        name,
        { ...found, step: stale.includes(name) ? -1 : 0 },
      ]),
    ),
    notes,
    briefing: grounding === undefined ? undefined : { role: 'user', text: grounding },
    compaction,
  };
}

/** Answered, and with no grant, approval, hold or attempt, so nothing can come of it. */
function pastCall(
  { tool, args, status, result, children = [], replaced }: Inheritance['calls'][number],
  index: number,
): Call {
  const callId = `past_${index}`;
  const message = { role: 'tool', callId, tool, ok: status === 'ok', text: '' } as const;
  return {
    ...newCall({ callId, tool, args }),
    inherited: { children },
    replaced,
    phase: { is: 'answered', status, result, message },
  };
}
