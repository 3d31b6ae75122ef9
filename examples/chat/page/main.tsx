import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { Chat, type Session } from './chat.tsx';
import { Orders, type Order } from './orders.tsx';

const RETRY_MS = 1000;

/** Asks the shop's own server, until it answers. */
async function askShop<Answer>(path: string, method = 'GET'): Promise<Answer> {
  for (;;) {
    const response = await fetch(path, { method }).catch(() => undefined);
    if (response?.ok) return response.json();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function Shop(): ReactNode {
  const [session, setSession] = useState<Session>();
  const [orders, setOrders] = useState<Order[]>([]);
  const renew = useCallback(() => void askShop<Session>('/session', 'POST').then(setSession), []);
  const refresh = useCallback(() => void askShop<Order[]>('/orders').then(setOrders), []);
  useEffect(renew, [renew]);
  return (
    <>
      <header className="top">
        <span className="brand">Fern &amp; Kettle</span>
        {session && (
          <a href={`${session.url}/approvals`} target="_blank" rel="noreferrer">
            Staff console
          </a>
        )}
      </header>
      <main>
        <Orders orders={orders} />
        {session ? (
          <Chat key={session.token} session={session} orders={orders} onSessionEnd={renew} onNews={refresh} />
        ) : (
          <p className="chat connecting">Connecting…</p>
        )}
      </main>
    </>
  );
}

createRoot(document.querySelector('#root') ?? document.body).render(<Shop />);
