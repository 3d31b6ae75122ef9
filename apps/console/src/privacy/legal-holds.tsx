import type { LegalHold, LegalHoldRequest } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { ask, SLOW, useApi } from '../api.ts';
import { visible } from '../format.ts';
import { Dialog } from '../ui/forms.tsx';
import { Badge, Table, When } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { nameOf, ReasonField, withReason } from './target.tsx';

export function LegalHolds(): ReactNode {
  return (
    <Loaded query={useApi<{ legalHolds: LegalHold[] }>('/legal-holds', SLOW)}>
      {({ legalHolds }) =>
        legalHolds.length === 0 ? (
          <Empty title="No legal holds">A legal hold keeps runs from erasure and from retention.</Empty>
        ) : (
          <Table narrow={2} columns={['Legal hold on', 'State', 'Reason', 'Placed']}>
            {legalHolds.toReversed().map((legalHold) => (
              <LegalHoldRow key={legalHold.legalHoldId} legalHold={legalHold} />
            ))}
          </Table>
        )
      }
    </Loaded>
  );
}

export function PlaceLegalHold({
  target,
  onClose,
}: {
  target: LegalHoldRequest;
  onClose: () => void;
}): ReactNode {
  return (
    <Dialog
      title={`Place a legal hold on ${nameOf(target)}`}
      action="Place it"
      act={(form) => ask('/legal-holds', { body: withReason(target, form) })}
      onClose={onClose}
    >
      <p className="muted">Neither erasure nor retention removes these runs until someone releases it.</p>
      <ReasonField />
    </Dialog>
  );
}

function LegalHoldRow({ legalHold }: { legalHold: LegalHold }): ReactNode {
  const { legalHoldId, reason = '', at, by, released } = legalHold;
  const [releasing, setReleasing] = useState(false);
  return (
    <tr>
      <td className="brief clipped">
        {nameOf(legalHold)}
        <br />
        <code className="muted">{legalHoldId}</code>
      </td>
      <td>
        {released ? (
          <>
            <Badge tone="plain">Released</Badge> <When at={released.at} /> by {visible(released.by)}
          </>
        ) : (
          <>
            <Badge tone="warn">In force</Badge>{' '}
            <button
              className="quiet"
              aria-label={`Release ${legalHoldId}`}
              onClick={() => setReleasing(true)}
            >
              Release
            </button>
          </>
        )}
        {releasing && (
          <Dialog
            title={`Release the legal hold on ${nameOf(legalHold)}`}
            action="Release it"
            act={() => ask(`/legal-holds/${legalHoldId}`, { method: 'DELETE' })}
            onClose={() => setReleasing(false)}
          >
            <p className="muted">Runs that have expired, or that an erasure waits for, are then erased.</p>
          </Dialog>
        )}
      </td>
      <td className="wide prose">{visible(reason)}</td>
      <td className="muted">
        <When at={at} /> by {visible(by)}
      </td>
    </tr>
  );
}
