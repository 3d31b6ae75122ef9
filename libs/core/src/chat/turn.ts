// One turn as its customer sees it. It copies only what is named here, so a new event or field shows nothing.
import {
  named,
  runEvent,
  unlessGone,
  type Confirmation,
  type Definition,
  type EventOf,
  type ReplyPart,
  type Turn,
} from '@belay/contracts';
import type { Decider } from '../decider.ts';
import type { ResolvedRunEvent } from '../run/fold.ts';
import { checksWords, holdsText } from './held-text.ts';
import { messageIdOf, ONLY_ATTACHMENTS } from './message-ids.ts';

export interface TurnState {
  /** A run that waits has the status `waiting` here, whomever it waits for. */
  readonly turn: Turn;
  readonly definition: Definition;
  /** Null for an undo too, which the customer is not shown. */
  readonly thread: string | null;
  /** Undefined for a turn that the customer did not start. */
  readonly messageId: string | undefined;
  readonly step: number;
  /** Texts that are shown if the turn ends well, and dropped if a check fails first. */
  readonly held: readonly ReplyPart[];
  /** By call. A fallback inherits those of the tools before it. */
  readonly boundNames: ReadonlyMap<string, readonly string[]>;
  /** The latest confirmation of each call. */
  readonly approvalIds: ReadonlyMap<string, string>;
  /** Calls that go on after the turn's end, and may yet ask for a confirmation. */
  readonly pendingCalls: number;
  /** By call. */
  readonly children: ReadonlyMap<string, Child>;
}

interface Child {
  readonly runId: string;
  readonly step: number;
  /** As its parent last heard. Undefined if it has never waited, and so has asked nothing. */
  readonly waits?: boolean;
}

/** It only reads a run's stream. */
export const turnView: Decider<TurnState | undefined, never, ResolvedRunEvent> = {
  schema: runEvent,
  initialState: undefined,
  evolve: (state, event) => (state ? { ...state, ...changes(state, event) } : started(event)),
  decide: () => [],
};

/** The turn with the confirmations of its child runs, and nothing else of them. */
export async function turnOf(state: TurnState, load: (runId: string) => Promise<TurnState>): Promise<Turn> {
  let { status, reply } = state.turn;
  for (const { runId, step, waits } of state.children.values()) {
    const loaded = waits === undefined ? undefined : await load(runId).catch(unlessGone);
    if (loaded === undefined) continue;
    const child = await turnOf(loaded, load);
    const asks = child.reply.flatMap((part) => (part.type === 'confirmation' ? [{ ...part, step }] : []));
    reply = reply.toSpliced(reply.findLastIndex((part) => part.step <= step) + 1, 0, ...asks);
    // The child has gone on, and its parent is about to hear of it.
    if (status === 'waiting' && waits && !['waiting', 'confirming'].includes(child.status))
      status = 'running';
  }
  const isAsking = reply.some((part) => part.type === 'confirmation' && part.state === 'asked');
  return { ...state.turn, reply, status: status === 'waiting' && isAsking ? 'confirming' : status };
}

export function liveStepOf({ turn, definition, step }: TurnState): number | null {
  return turn.endedAt !== null || holdsText(definition) ? null : step + 1;
}

/** Whether nothing that the customer sees of it can change any more. */
export function isFinal({ turn, pendingCalls }: TurnState): boolean {
  const isOpen = (part: ReplyPart): boolean =>
    part.type === 'confirmation' && ['asked', 'pending', 'unknown'].includes(part.state);
  return turn.endedAt !== null && pendingCalls === 0 && !turn.reply.some(isOpen);
}

function started(event: ResolvedRunEvent): TurnState {
  const { runId, at, pinned } = event;
  if (event.type !== 'run_started' || pinned === undefined)
    throw new Error(`Run ${runId} does not begin with run_started.`);
  return {
    turn: { runId, status: 'queued', startedAt: at, endedAt: null, message: null, reply: [] },
    definition: pinned.definition,
    thread: event.undo ? null : event.thread,
    messageId: (event.resultOf ?? event.retryOf) ? undefined : messageIdOf(runId, event.intentId),
    step: 0,
    held: [],
    boundNames: new Map(),
    approvalIds: new Map(),
    pendingCalls: 0,
    children: new Map(),
  };
}

function changes(state: TurnState, event: ResolvedRunEvent): Partial<TurnState> {
  const { turn } = state;
  switch (event.type) {
    case 'user_intent':
      return received(state, event);
    case 'turn_started':
    case 'run_resumed':
      return turn.endedAt === null ? { turn: { ...turn, status: 'running' } } : {};
    case 'run_waiting':
      return turn.endedAt === null ? { turn: { ...turn, status: 'waiting' } } : {};
    case 'reasoning':
      return replied(state, event);
    case 'correction_sent':
    case 'stage_started':
      return { held: [] };
    case 'run_ended':
      return { ...ended(state, event), pendingCalls: event.pending?.length ?? 0 };
    case 'pending_closed':
      return { pendingCalls: Math.max(0, state.pendingCalls - 1) };
    case 'permission_check':
      return judged(state, event);
    case 'approval_requested':
      return event.kind === 'confirm' ? asked(state, event) : {};
    case 'approval_decided': {
      const refusal = event.by === null ? 'withdrawn' : 'declined';
      return moved(state, event.approvalId, ['asked'], event.decision === 'approve' ? 'pending' : refusal);
    }
    case 'approval_withdrawn':
      return moved(state, event.approvalId, ['asked'], 'withdrawn');
    case 'tool_called': {
      const { callId, childRunId: runId } = event;
      return runId ? { children: new Map(state.children).set(callId, { runId, step: state.step }) } : {};
    }
    case 'child_waiting':
      return childWaits(state, event.callId, event.waitingFor !== null);
    case 'tool_result':
      return answered(state, event);
    default:
      return {};
  }
}

function received(
  { turn, messageId: id }: TurnState,
  { intent, attachments = [] }: EventOf<'user_intent'>,
): Partial<TurnState> {
  const text = intent === ONLY_ATTACHMENTS ? '' : intent;
  return id === undefined ? {} : { turn: { ...turn, message: { id, text, attachments } } };
}

function replied({ turn, definition, held }: TurnState, event: EventOf<'reasoning'>): Partial<TurnState> {
  const { step } = event;
  const said = textParts(step, event.text);
  return holdsText(definition)
    ? { step, held: [...held, ...said] }
    : { step, turn: { ...turn, reply: [...turn.reply, ...said] } };
}

/** Only a completed run's `outcome` is the model's words. Any other may name a check, a tool's result or an error. */
function ended(state: TurnState, { status, outcome, unknown, at }: EventOf<'run_ended'>): Partial<TurnState> {
  const { turn, definition, step, approvalIds } = state;
  const held = checksWords(definition) ? [] : state.held;
  // A model that has said everything beside its last call is asked once more, and its words then stand.
  const onlyAnswer = held.length === 0 && step > 0 && holdsText(definition);
  const completed = onlyAnswer ? textParts(step, outcome) : held;
  // A hand-off skips the checks, so only the words beside it are shown.
  const handedOff = held.filter((part) => part.step === step);
  const released = status === 'completed' ? completed : status === 'handed_off' ? handedOff : [];
  const inDoubt = unknown.map(({ callId }) => approvalIds.get(callId));
  const shown = turn.reply.map((part): ReplyPart =>
    part.type === 'confirmation' && inDoubt.includes(part.approvalId) ? { ...part, state: 'unknown' } : part,
  );
  return {
    held: [],
    turn: { ...turn, status, endedAt: at, reply: [...shown, ...released] },
  };
}

function textParts(step: number, text: string): ReplyPart[] {
  return text.trim() === '' ? [] : [{ type: 'text', step, text: text.trim() }];
}

function judged(
  { definition, boundNames }: TurnState,
  { callId, tool }: EventOf<'permission_check'>,
): Partial<TurnState> {
  const names = Object.keys(named(definition.grants, tool)?.bind ?? {});
  if (names.length === 0) return {};
  return { boundNames: new Map(boundNames).set(callId, [...(boundNames.get(callId) ?? []), ...names]) };
}

/** A call is asked about again if its arguments have changed. What was confirmed before is then not made. */
function asked(state: TurnState, event: EventOf<'approval_requested'>): Partial<TurnState> {
  const { callId, approvalId, tool } = event;
  const { step, boundNames, approvalIds } = state;
  const { turn } = moved(state, approvalIds.get(callId), ['pending'], 'failed');
  const bound = boundNames.get(callId) ?? [];
  const args = Object.fromEntries(Object.entries(event.args).filter(([name]) => !bound.includes(name)));
  const part: Confirmation = { type: 'confirmation', step, approvalId, tool, args, state: 'asked' };
  return {
    turn: { ...turn, reply: [...turn.reply, part] },
    approvalIds: new Map(approvalIds).set(callId, approvalId),
  };
}

function answered(state: TurnState, { callId, ok, effect }: EventOf<'tool_result'>): Partial<TurnState> {
  const fate = ok ? 'made' : effect === 'unknown' ? 'unknown' : 'failed';
  return {
    ...moved(state, state.approvalIds.get(callId), ['pending', 'unknown'], fate),
    ...(state.children.get(callId)?.waits && childWaits(state, callId, false)),
  };
}

function childWaits({ children }: TurnState, callId: string, waits: boolean): Partial<TurnState> {
  const child = children.get(callId);
  return child ? { children: new Map(children).set(callId, { ...child, waits }) } : {};
}

function moved(
  { turn }: TurnState,
  approvalId: string | undefined,
  from: readonly Confirmation['state'][],
  to: Confirmation['state'],
): Pick<TurnState, 'turn'> {
  const reply = turn.reply.map((part) =>
    part.type === 'confirmation' && part.approvalId === approvalId && from.includes(part.state)
      ? { ...part, state: to }
      : part,
  );
  return { turn: { ...turn, reply } };
}
