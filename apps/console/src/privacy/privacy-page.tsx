import type { Erasure, LegalHoldRequest } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, download, useAction } from '../api.ts';
import { Field, Form, Options } from '../ui/forms.tsx';
import { Heading } from '../ui/parts.tsx';
import { Failure } from '../ui/states.tsx';
import { ConfirmErasure, ErasurePage } from './erasure.tsx';
import { LegalHolds, PlaceLegalHold } from './legal-holds.tsx';

const EXPORT_WITHIN_MS = 30 * 60_000;

/** With an `id`, it follows that erasure. */
export function PrivacyPage({ id }: { id: string | undefined }): ReactNode {
  if (id !== undefined) return <ErasurePage erasureId={id} />;
  return (
    <>
      <Heading
        title="Personal data"
        about="Export a person's data, erase it, or keep it under a legal hold."
      />
      <Requests />
      <LegalHolds />
    </>
  );
}

/** The subject is never put in the URL, where the browser's history would keep it. */
function Requests(): ReactNode {
  const [kind, setKind] = useState('subject');
  const [typed, setTyped] = useState('');
  const value = typed.trim();
  const target: LegalHoldRequest = kind === 'subject' ? { subject: value } : { runId: value };
  const dryRun = useAction((body: LegalHoldRequest) =>
    ask<Erasure>('/erasures', { body: { ...body, dryRun: true } }),
  );
  const exporting = useAction(() =>
    download('/exports', 'personal-data.jsonl', {
      body: target,
      signal: AbortSignal.timeout(EXPORT_WITHIN_MS),
    }),
  );
  const [holding, setHolding] = useState(false);
  const isBlocked = value === '' || dryRun.isPending || exporting.isPending;
  return (
    <section className="card padded stack">
      <Form className="stack" onSubmit={() => dryRun.mutate(target)}>
        <Field label="Find by">
          <select value={kind} onChange={(event) => setKind(event.target.value)}>
            <Options
              of={[
                ['subject', 'Person'],
                ['runId', 'Run'],
              ]}
            />
          </select>
        </Field>
        <Field label={kind === 'subject' ? 'Subject, as privacy.subject names the person' : 'Run id'}>
          <input autoComplete="off" value={typed} onChange={(event) => setTyped(event.target.value)} />
        </Field>
        <div className="row">
          {kind === 'subject' && (
            <button type="button" disabled={isBlocked} onClick={() => exporting.mutate()}>
              Export
            </button>
          )}
          <button type="button" disabled={isBlocked} onClick={() => setHolding(true)}>
            Place a legal hold…
          </button>
          <button className="danger" disabled={isBlocked}>
            Erase…
          </button>
        </div>
        <Failure error={dryRun.submittedAt > exporting.submittedAt ? dryRun.error : exporting.error} />
      </Form>
      {dryRun.isSuccess && (
        <ConfirmErasure target={dryRun.variables} found={dryRun.data} onClose={dryRun.reset} />
      )}
      {holding && <PlaceLegalHold target={target} onClose={() => setHolding(false)} />}
    </section>
  );
}
