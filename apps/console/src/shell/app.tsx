import type { CallerInfo } from '@belay/contracts';
import { useEffect, useState, useSyncExternalStore, type ReactNode } from 'react';
import { ApiError, storedKey, useApi } from '../api.ts';
import { Loaded } from '../ui/states.tsx';
import { Layout } from './layout.tsx';
import { onWindow, useUrl } from './router.tsx';
import { CallerContext } from './session.ts';
import { arrivalAt } from './sign-in-steps.ts';
import { SignIn } from './sign-in.tsx';

const HEARTBEAT_MS = 5000;
const onKeyChange = onWindow('storage');

/** Without a key, it is the cookie that was refused. A first visit has none, and needs no reason. */
interface Refusal {
  readonly key: string | null;
  readonly reason: Error | undefined;
}

export function App(): ReactNode {
  const key = useSyncExternalStore(onKeyChange, storedKey);
  const arrival = arrivalAt(useUrl());
  const [refusal, setRefusal] = useState<Refusal>();
  if (arrival === undefined && refusal?.key !== key) return <Session key={key} onRefusal={setRefusal} />;
  return (
    <SignIn
      arrival={arrival}
      refusal={refusal?.reason}
      onRefusal={(reason) => setRefusal({ key, reason })}
      onSignedIn={() => setRefusal(undefined)}
    />
  );
}

function Session({ onRefusal }: { onRefusal: (refusal: Refusal) => void }): ReactNode {
  const [key] = useState(storedKey);
  const me = useApi<CallerInfo>('/me', HEARTBEAT_MS);
  const error = me.error instanceof ApiError && [401, 403].includes(me.error.status) ? me.error : undefined;
  const wasSignedIn = me.data !== undefined;
  useEffect(() => {
    if (error === undefined) return;
    const ended = wasSignedIn ? new Error('Your sign-in has ended. Sign in again.') : undefined;
    onRefusal({ key, reason: key !== null || error.status === 403 ? error : ended });
  }, [error, key, wasSignedIn, onRefusal]);
  if (error) return null;
  return (
    <Loaded query={me}>
      {(caller) => (
        <CallerContext value={caller}>
          <Layout disconnected={me.isError} />
        </CallerContext>
      )}
    </Loaded>
  );
}
