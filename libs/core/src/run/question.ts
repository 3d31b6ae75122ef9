// What follows from a person's answer to the question whether a call took effect.
import type { BodyOf } from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import { about, iso, type Draft } from './draft.ts';
import { fail } from './ending.ts';
import { settlingOf } from './settling.ts';
import { isOpen, type Call } from './state.ts';

type Deciding = CommandOf<'decide_approval'>;

/** Whether a `retry` waits, as its event records it. */
export function retryTerms(
  { state, now }: Draft,
  call: Call,
  { decision, force }: Deciding,
): Pick<BodyOf<'approval_decided'>, 'force' | 'notBefore'> {
  if (force) return { force };
  const settling = decision === 'retry' && settlingOf(state, call);
  // An ended run gets no `tool_settled`, so only the clock can say that its wait is over.
  return settling && (isOpen(call) || now < settling.at) ? { notBefore: iso(settling.at) } : {};
}

/** After the run's end no model is left to tell, and only a confirmed effect is news. */
export function answerQuestion(draft: Draft, call: Call, { decision }: Deciding, noted: string): void {
  if (decision === 'happened') {
    const result = `The reply was lost, but a person confirmed that the call took effect.${noted}`;
    draft.emit({
      type: 'tool_result',
      ...about(call),
      ok: true,
      result,
      ...(!isOpen(call) && { late: true }),
    });
  } else if (decision === 'abandon' && isOpen(call)) {
    const error = `It is unknown whether this call took effect, and a person abandoned it.${noted}`;
    fail(draft, call, 'abandoned', error, 'unknown');
  }
}
