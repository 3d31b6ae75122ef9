import { useEffect, useState, useSyncExternalStore, type ReactNode } from 'react';
import { ApiError, storedKey, storeKey, useApi } from '../api.ts';
import { Loaded } from '../ui/states.tsx';
import { Layout } from './layout.tsx';
import { onWindow, useUrl } from './router.tsx';
import { CallerContext, type Caller } from './session.ts';
import { SignIn } from './sign-in.tsx';

const HEARTBEAT_MS = 5000;
const onKeyChange = onWindow('storage');

export function App(): ReactNode {
  const key = useSyncExternalStore(onKeyChange, storedKey);
  const code = new URLSearchParams(useUrl().hash.slice(1)).get('code');
  const [refusal, setRefusal] = useState<Error>();
  if (key === null || code !== null) return <SignIn code={code} refusal={refusal} />;
  return <Session key={key} onRefusal={setRefusal} />;
}

function Session({ onRefusal }: { onRefusal: (refusal: Error | undefined) => void }): ReactNode {
  const me = useApi<Caller>('/me', HEARTBEAT_MS);
  const refusal = me.error instanceof ApiError && me.error.status === 401 ? me.error : undefined;
  useEffect(() => {
    onRefusal(refusal);
    if (refusal) storeKey(null);
  }, [refusal, onRefusal]);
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
