import type { Approval, ApprovalDecision, Decision } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { duration } from '../format.ts';
import { useNow } from '../ui/now.ts';

interface Props {
  readonly approval: Approval;
  readonly press: (decision: ApprovalDecision) => void;
  readonly busy: boolean;
}

type Settlement = readonly [decision: Decision, label: string, meaning: string];

const SETTLEMENTS: readonly Settlement[] = [
  ['happened', 'It happened', 'You found the effect. The run goes on as if the call had succeeded.'],
  ['retry', 'Try again', 'You found no effect. The call is sent again, so it acts twice if you are wrong.'],
  ['abandon', 'Abandon', 'The call is not sent again, and the agent is told that it was given up.'],
];

const SETTLEMENTS_AFTER_END: readonly Settlement[] = [
  ['happened', 'It happened', 'You found the effect. Its amount stays spent.'],
  ['retry', 'It did not happen', 'You found no effect. Its amount is freed, and nothing is sent.'],
  ['abandon', 'Abandon', 'You cannot tell. Its amount stays spent.'],
];

/** The choices for a call whose effect is unknown. */
export function Settlements({ approval: { settlesAt, runEnded }, press, busy }: Props): ReactNode {
  const [force, setForce] = useState(false);
  const leftMs = Date.parse(settlesAt ?? '') - useNow();
  return (
    <>
      <p>Belay sent this call but cannot tell whether it acted. Look in the other system, then choose.</p>
      {runEnded && <p>Its run has ended.</p>}
      {leftMs > 0 && (
        <p>
          The request may still land for {duration(Math.ceil(leftMs / 1000) * 1000)},{' '}
          {runEnded
            ? 'and no answer given before then frees its amount.'
            : 'and a retry waits until then. If no reply can reach Belay, you are asked again first.'}{' '}
          <label>
            <input type="checkbox" checked={force} onChange={() => setForce(!force)} /> Do not wait
          </label>
        </p>
      )}
      <div className="settlements">
        {(runEnded ? SETTLEMENTS_AFTER_END : SETTLEMENTS).map(([decision, label, meaning]) => (
          <div key={decision}>
            <button
              disabled={busy}
              onClick={() => press({ decision, ...(force && decision === 'retry' && { force }) })}
            >
              {label}
            </button>
            <p className="muted">{meaning}</p>
          </div>
        ))}
      </div>
    </>
  );
}
