import type { KeyInfo } from '@belay/contracts';
import { use, useState, type ReactNode } from 'react';
import { SLOW, useApi } from '../api.ts';
import { visible } from '../format.ts';
import { CallerContext } from '../shell/session.ts';
import { Badge, Heading, Table, When } from '../ui/parts.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { RevokeKey, RotateKey } from './key-dialogs.tsx';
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
      {made && <Secret key={made.key} made={made} onDone={() => setMade(undefined)} />}
      <Loaded query={useApi<{ keys: KeyInfo[] }>('/keys', SLOW)}>
        {({ keys }) =>
          keys.length === 0 ? (
            <Empty title="No keys yet">
              Give each person and program a key of their own, so that the log names them.
            </Empty>
          ) : (
            <Table
              narrow={2}
              columns={['Name', 'State', 'Last used', 'Roles and scopes', 'Definition', 'Made']}
            >
              {keys.map((info) => (
                <KeyRow key={info.keyId} info={info} onRotated={setMade} />
              ))}
            </Table>
          )
        }
      </Loaded>
      {making && <MakeKey onMade={setMade} onClose={() => setMaking(false)} />}
    </>
  );
}

function KeyRow({ info, onRotated }: { info: KeyInfo; onRotated: (made: NewKey) => void }): ReactNode {
  const { keyId, name, scopes, roles = [], definition, lastUsedAt, createdAt, createdBy, revokedAt } = info;
  const [dialog, setDialog] = useState<'rotate' | 'revoke'>();
  const close = (): void => setDialog(undefined);
  const own = use(CallerContext).keyId === keyId;
  return (
    <tr>
      <td className="brief clipped">
        {visible(name)} {own && <small>(yours)</small>}
        <br />
        <code className="muted">{keyId}</code>
      </td>
      <td>
        {revokedAt ? (
          <Badge tone="plain">Revoked</Badge>
        ) : (
          <>
            <Badge tone="good">Active</Badge>{' '}
            {/* Rotating one's own key would end the session before the new secret could be copied. */}
            {!own && (
              <button
                className="quiet"
                aria-label={`Rotate ${visible(name)}`}
                onClick={() => setDialog('rotate')}
              >
                Rotate
              </button>
            )}
            <button
              className="quiet"
              aria-label={`Revoke ${visible(name)}`}
              onClick={() => setDialog('revoke')}
            >
              Revoke
            </button>
          </>
        )}
        {dialog === 'rotate' && <RotateKey info={info} onRotated={onRotated} onClose={close} />}
        {dialog === 'revoke' && <RevokeKey info={info} own={own} onClose={close} />}
      </td>
      <td className="muted">{lastUsedAt ? <When at={lastUsedAt} /> : 'Never'}</td>
      <td className="wide prose">
        {visible(roles.join(', '))} <code>{scopes.join(', ')}</code>
      </td>
      <td>{definition ?? (scopes.length > 0 ? 'All' : 'Those of its roles')}</td>
      <td className="muted">
        <When at={createdAt} /> by {visible(createdBy)}
      </td>
    </tr>
  );
}
