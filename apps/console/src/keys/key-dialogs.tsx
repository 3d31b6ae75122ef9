import type { KeyDetails, KeyInfo } from '@belay/contracts';
import type { ReactNode } from 'react';
import { ask, LIVE, useApi } from '../api.ts';
import { visible } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { Dialog } from '../ui/forms.tsx';
import { Loaded } from '../ui/states.tsx';
import type { NewKey } from './new-key.tsx';

interface Props {
  readonly info: KeyInfo;
  readonly onClose: () => void;
}

export function RotateKey({
  info,
  onRotated,
  onClose,
}: Props & { onRotated: (made: NewKey) => void }): ReactNode {
  const rotate = async (): Promise<void> => onRotated(await ask(`/keys/${info.keyId}/rotate`, { body: {} }));
  return (
    <Dialog title={`Rotate ${visible(info.name)}`} action="Rotate the key" act={rotate} onClose={onClose}>
      <p>It gets a new secret, and the old one stops working at once. Its runs and threads go on.</p>
    </Dialog>
  );
}

export function RevokeKey({ info, own, onClose }: Props & { own: boolean }): ReactNode {
  const path = `/keys/${info.keyId}`;
  const revoke = (): Promise<unknown> => ask(path, { method: 'DELETE' });
  return (
    <Dialog title={`Revoke ${visible(info.name)}`} action="Revoke the key" act={revoke} onClose={onClose}>
      <p>It stops working at once.{own && ' You will be signed out.'}</p>
      <Loaded query={useApi<KeyDetails>(path, LIVE)}>{({ openRuns }) => <OpenRuns {...openRuns} />}</Loaded>
    </Dialog>
  );
}

function OpenRuns({ count, runs }: KeyDetails['openRuns']): ReactNode {
  if (count === 0) return <p>It has no unfinished runs to cancel.</p>;
  return (
    <>
      <p>
        This cancels {count} {count === 1 ? 'run' : 'runs'}. To change only the secret, rotate the key
        instead.
      </p>
      <ul>
        {runs.map(({ runId, definition, title }) => (
          <li key={runId}>
            {definition}: <Link to={`/runs/${runId}`}>{visible(title)}</Link>
          </li>
        ))}
        {count > runs.length && <li>And {count - runs.length} more</li>}
      </ul>
    </>
  );
}
