import type { KeyInfo } from '@belay/contracts';
import { use, useState, type ReactNode } from 'react';
import { ask, SLOW, useApi } from '../api.ts';
import { visible } from '../format.ts';
import { CallerContext } from '../shell/session.ts';
import { Dialog } from '../ui/forms.tsx';
import { Badge, Heading, Table, When } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { MakeKey, Secret, type NewKey } from './new-key.tsx';

export function KeysPage(): ReactNode {
  const [making, setMaking] = useState(false);
  const [made, setMade] = useState<NewKey>();
  return (
    <>
      <Heading title="Keys" about="Who may use the API, the console and MCP.">
        <button className="primary" onClick={() => setMaking(true)}>
          Make a key
        </button>
      </Heading>
      {made && <Secret key={made.keyId} made={made} onDone={() => setMade(undefined)} />}
      <Loaded query={useApi<{ keys: KeyInfo[] }>('/keys', SLOW)}>
        {({ keys }) =>
          keys.length === 0 ? (
            <Empty title="No keys yet">
              Give each person and program a key of their own, so that the log names them.
            </Empty>
          ) : (
            <Table narrow={2} columns={['Name', 'State', 'Scopes', 'Definition', 'Made']}>
              {keys.map((info) => (
                <KeyRow key={info.keyId} info={info} />
              ))}
            </Table>
          )
        }
      </Loaded>
      {making && <MakeKey onMade={setMade} onClose={() => setMaking(false)} />}
    </>
  );
}

function KeyRow({
  info: { keyId, name, scopes, definition, createdAt, createdBy, revokedAt },
}: {
  info: KeyInfo;
}): ReactNode {
  const [revoking, setRevoking] = useState(false);
  const own = use(CallerContext).keyId === keyId;
  return (
    <tr>
      <td className="brief clipped">
        {visible(name)} {own && <small>(yours)</small>}
      </td>
      <td>
        {revokedAt ? (
          <Badge tone="plain">Revoked</Badge>
        ) : (
          <>
            <Badge tone="good">Active</Badge>{' '}
            <button
              className="quiet"
              aria-label={`Revoke ${visible(name)}`}
              onClick={() => setRevoking(true)}
            >
              Revoke
            </button>
          </>
        )}
        {revoking && (
          <Dialog
            title={`Revoke ${visible(name)}`}
            action="Revoke the key"
            act={() => ask(`/keys/${keyId}`, { method: 'DELETE' })}
            onClose={() => setRevoking(false)}
          >
            <p>
              It stops working at once, and the runs that it started are cancelled.
              {own && ' You will be signed out.'}
            </p>
          </Dialog>
        )}
      </td>
      <td className="wide prose">
        <code>{scopes.join(', ')}</code>
      </td>
      <td>{definition ?? 'All'}</td>
      <td className="muted">
        <When at={createdAt} /> by {visible(createdBy)}
      </td>
    </tr>
  );
}
