import { isWellFormed, jsonObject, wellFormed, type Definition, type RunEventBody } from '@belay/contracts';
import { evolveAt } from './evolve.ts';
import { findCall, type Call, type RunState } from './state.ts';

/** A decision in the making: the events so far, and the state that they would lead to. */
export class Draft {
  readonly events: RunEventBody[] = [];
  readonly definition: Definition;
  readonly now: number;
  state: RunState;

  constructor(state: RunState, now: number) {
    this.state = state;
    this.definition = state.pinned.definition;
    this.now = now;
  }

  emit(body: RunEventBody): void {
    // What follows must be decided on the text that will be stored.
    const event = isWellFormed(body) ? body : { ...body, ...wellFormed(jsonObject.parse(body)) };
    this.events.push(event);
    this.state = evolveAt(this.state, event, this.now);
  }

  /** The call as it stands after the events so far. */
  current({ callId }: Call): Call {
    const call = findCall(this.state, callId);
    if (call === undefined) throw new Error(`Call ${callId} vanished from its run.`);
    return call;
  }
}

export function iso(ms: number): string {
  return new Date(ms).toISOString();
}

/** The two fields by which an event names its call. */
export function about({ callId, tool }: Call): { callId: string; tool: string } {
  return { callId, tool };
}
