import type { Measure, Rollout, Side } from '@belay/contracts';
import { FINDINGS, formatInterval, formatMeasured, measureName } from '@belay/contracts/rollout-text';
import { useState, type ReactNode } from 'react';
import { ask, LIVE, useApi, withQuery } from '../api.ts';
import { visible } from '../format.ts';
import { useCan } from '../shell/session.ts';
import { Dialog, Field, textOf } from '../ui/forms.tsx';
import { Badge, When, type Tone } from '../ui/parts.tsx';
import { Failure } from '../ui/states.tsx';

const TONES: Readonly<Record<Measure['finding'], Tone>> = {
  too_early: 'plain',
  alike: 'other',
  better: 'good',
  worse: 'bad',
};
const MEANINGS = {
  completed: 'Threads whose runs all completed',
  denials: 'Threads with a denied call',
  usd: 'Cost of a thread',
};

/** The rollout that is running, or the last one if it was rolled back and nothing has been published since. */
export function RolloutView({ name, live }: { name: string; live: number | undefined }): ReactNode {
  const { data, error } = useApi<{ rollouts: Rollout[] }>(withQuery('/rollouts', { definition: name }), LIVE);
  const rollout = data?.rollouts[0];
  const isRunning = rollout?.state === 'running';
  if (!rollout || !(isRunning || (rollout.state === 'rolled_back' && rollout.baseline === live)))
    return <Failure error={error} />;
  const { version, baseline, traffic, startedAt, endedBy, reason = '', measures } = rollout;
  return (
    <section aria-label="Rollout" className="card padded stack rollout">
      <div className="row between">
        <div>
          <h2>
            Version {version} {isRunning ? `gets ${traffic}% of new threads` : 'was rolled back'}
          </h2>
          <p className="muted">
            {isRunning ? (
              <>
                The rest stay on version {baseline}. It began <When at={startedAt} />.
              </>
            ) : (
              visible(`By ${endedBy}. ${reason}`)
            )}
          </p>
        </div>
        {isRunning && (
          <div className="row">
            <PromoteButton key={version} rollout={rollout} />
            <RollBackButton name={name} version={version} />
          </div>
        )}
      </div>
      <Failure error={error} />
      <div className="measures">
        {measures.map((measure) => (
          <MeasureView key={measureName(measure.watched)} measure={measure} rollout={rollout} />
        ))}
      </div>
    </section>
  );
}

function MeasureView({ measure, rollout }: { measure: Measure; rollout: Rollout }): ReactNode {
  const { watched, baseline, candidate, finding } = measure;
  const ends = [baseline, candidate].flatMap(({ value, interval }) => interval?.[1] ?? value ?? 0);
  const top = watched === 'usd' ? 1.05 * Math.max(...ends) || 1 : 1;
  const at = (value: number): string => `${(100 * value) / top}%`;
  const line = (side: Side, version: number): ReactNode => {
    const { threads, value, interval } = measure[side];
    return (
      <div className={side === 'candidate' ? 'accent' : 'plain'}>
        <div className="row between">
          <span>
            v{version} <strong>{formatMeasured(watched, value)}</strong>
          </span>
          <small>
            {formatInterval(watched, measure[side])}, {threads.toLocaleString()}{' '}
            {threads === 1 ? 'thread' : 'threads'}
          </small>
        </div>
        <svg aria-hidden="true">
          {interval && <rect x={at(interval[0])} width={at(interval[1] - interval[0])} height="100%" />}
          {value !== null && <circle cx={at(value)} cy="50%" r="4" />}
        </svg>
      </div>
    );
  };
  return (
    <div role="group" aria-label={measureName(watched)} className="stack tight">
      <div className="row between">
        <strong>
          {typeof watched === 'string' ? MEANINGS[watched] : visible(`Threads with ${measureName(watched)}`)}
        </strong>
        <Badge tone={TONES[finding]}>{FINDINGS[finding]}</Badge>
      </div>
      {line('baseline', rollout.baseline)}
      {line('candidate', rollout.version)}
    </div>
  );
}

function PromoteButton({ rollout: { name, version, measures } }: { rollout: Rollout }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  if (!useCan()('admin')) return null;
  const early = measures
    .filter(({ finding }) => finding === 'too_early')
    .map((it) => measureName(it.watched));
  const promote = (): Promise<unknown> => ask(`/definitions/${name}/promote`, { body: { version } });
  return (
    <>
      <button onClick={() => setOpen(true)}>Promote</button>
      {isOpen && (
        <Dialog
          title={`Promote version ${version}`}
          action="Promote now"
          act={promote}
          onClose={() => setOpen(false)}
        >
          <p className="muted">It gets every new run, and Belay stops watching it.</p>
          {early.length > 0 && (
            <p className="notice warn">{visible(`It is too early to tell for ${early.join(', ')}.`)}</p>
          )}
        </Dialog>
      )}
    </>
  );
}

/** The dialog keeps the version that it was opened for, whatever happens to the rollout meanwhile. */
export function RollBackButton({ name, version }: { name: string; version: number }): ReactNode {
  const [chosen, choose] = useState<number>();
  if (!useCan()('admin')) return null;
  const rollBack = (form: FormData): Promise<unknown> =>
    ask(`/definitions/${name}/rollback`, {
      body: { version: chosen, reason: textOf(form, 'reason') || undefined },
    });
  return (
    <>
      <button className="danger" onClick={() => choose(version)}>
        Roll back
      </button>
      {chosen !== undefined && (
        <Dialog
          title={`Roll back version ${chosen}`}
          action="Roll back now"
          act={rollBack}
          onClose={() => choose(undefined)}
        >
          <p className="muted">Runs that have begun finish. Every new turn goes to the version before it.</p>
          <Field label="Reason (optional)">
            <input name="reason" />
          </Field>
        </Dialog>
      )}
    </>
  );
}
