// A signal's id belongs to the first report that uses it, whichever event and key a later one names.
import { refuse, signalIdEvent, type SignalIdEvent } from '@belay/contracts';
import type { Decider } from './decider.ts';
import { signalDigest } from './signals.ts';

export interface SignalIdState {
  readonly reportHash?: string;
  /** Where the signal is stored. It outlasts the seven days for which the signal is kept. */
  readonly revision?: number;
}

export type SignalIdCommand =
  | { readonly type: 'claim'; readonly id: string; readonly reportHash: string }
  | { readonly type: 'note_stored'; readonly revision: number };

export const signalIdDecider: Decider<SignalIdState, SignalIdCommand, SignalIdEvent> = {
  schema: signalIdEvent,
  initialState: {},
  evolve: (state, event) =>
    event.type === 'signal_claimed'
      ? { reportHash: event.reportHash }
      : { ...state, revision: event.revision },
  decide(state, command) {
    if (command.type === 'note_stored')
      return state.revision === undefined ? [{ type: 'signal_stored', revision: command.revision }] : [];
    const { id, reportHash } = command;
    if (state.reportHash === undefined) return [{ type: 'signal_claimed', reportHash }];
    if (state.reportHash === reportHash) return [];
    return refuse(
      'conflict',
      `The id ${JSON.stringify(id)} was already used for a different signal, or for other definitions.`,
    );
  },
  isDormant: () => true,
};

export function signalIdStream(id: string): string {
  return `signalid-${signalDigest(id)}`;
}
