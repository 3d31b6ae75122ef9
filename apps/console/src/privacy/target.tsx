import type { LegalHoldRequest } from '@belay/contracts';
import type { ReactNode } from 'react';
import { visible } from '../format.ts';
import { Field, textOf } from '../ui/forms.tsx';

export function nameOf({ subject, runId }: LegalHoldRequest): string {
  return visible(runId === undefined ? (subject ?? 'a person') : `run ${runId}`);
}

export function ReasonField(): ReactNode {
  return (
    <Field label="Reason (optional). It is kept, so it must name nobody.">
      <input name="reason" autoComplete="off" />
    </Field>
  );
}

export function withReason(target: LegalHoldRequest, form: FormData): LegalHoldRequest {
  return { ...target, reason: textOf(form, 'reason') || undefined };
}
