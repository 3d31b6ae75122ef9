import type { Erasure, LegalHoldRequest } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, LIVE, useApi } from '../api.ts';
import { plural, visible } from '../format.ts';
import { Link, navigate } from '../shell/router.tsx';
import { Dialog } from '../ui/forms.tsx';
import { Badge, Heading, type Tone } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';
import { nameOf, ReasonField, withReason } from './target.tsx';

const RUNS_SHOWN = 50;

const STATES: Readonly<Record<Erasure['state'], [Tone, string]>> = {
  dry_run: ['plain', 'Not begun'],
  running: ['accent', 'Erasing'],
  waiting: ['warn', 'Waiting'],
  done: ['good', 'Done'],
};

interface ConfirmProps {
  readonly target: LegalHoldRequest;
  /** What the dry run gave. */
  readonly found: Erasure;
  readonly onClose: () => void;
}

export function ConfirmErasure({ target, found, onClose }: ConfirmProps): ReactNode {
  async function erase(form: FormData): Promise<void> {
    const { erasureId } = await ask<Erasure>('/erasures', { body: withReason(target, form) });
    navigate(`/privacy/${erasureId}`);
  }
  return (
    <Dialog
      title={`Erase ${nameOf(target)}`}
      action={`Erase ${plural(found.runs.length, 'run')}`}
      act={erase}
      blocked={found.runs.length === 0 ? 'No run was found.' : undefined}
      onClose={onClose}
    >
      <p className="muted">
        Open runs are cancelled, and only a receipt is left of each. This cannot be undone.
      </p>
      <RunList erasure={found} />
      <ReasonField />
    </Dialog>
  );
}

export function ErasurePage({ erasureId }: { erasureId: string }): ReactNode {
  const [isDone, setDone] = useState(false);
  const query = useApi<Erasure>(`/erasures/${encodeURIComponent(erasureId)}`, isDone ? undefined : LIVE);
  if (!isDone && query.data?.state === 'done') setDone(true);
  return (
    <Loaded query={query}>
      {(erasure) => (
        <>
          <Heading title={`Erasure of ${plural(erasure.runs.length, 'run')}`} about={visible(erasureId)}>
            <Badge tone={STATES[erasure.state][0]}>{STATES[erasure.state][1]}</Badge>
          </Heading>
          <section className="card padded stack">
            <h2>Runs</h2>
            <RunList erasure={erasure} />
          </section>
          <section className="card padded stack">
            <h2>What Belay cannot reach</h2>
            <ul>
              {erasure.remaining.map((sentence) => (
                <li key={sentence}>{visible(sentence)}</li>
              ))}
            </ul>
          </section>
        </>
      )}
    </Loaded>
  );
}

/** Those that wait come first. */
function RunList({ erasure: { runs, waiting } }: { erasure: Erasure }): ReactNode {
  const reasons = new Map(waiting.map(({ runId, reason }) => [runId, reason]));
  const shown = [...new Set([...reasons.keys(), ...runs])].slice(0, RUNS_SHOWN);
  return (
    <ul>
      {shown.map((runId) => (
        <li key={runId}>
          <Link to={`/runs/${runId}`}>
            <code>{runId}</code>
          </Link>{' '}
          {visible(reasons.get(runId) ?? '')}
        </li>
      ))}
      {runs.length > shown.length && <li className="muted">and {runs.length - shown.length} more</li>}
    </ul>
  );
}
