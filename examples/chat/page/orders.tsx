import type { ReactNode } from 'react';

export interface Order {
  readonly id: string;
  readonly item: string;
  readonly total: number;
  readonly status: 'packing' | 'delivered' | 'cancelled' | 'refunded';
  readonly refunded?: number;
}

const STATUSES = {
  packing: 'Being packed',
  delivered: 'Delivered',
  cancelled: 'Cancelled',
  refunded: 'Refunded',
};

/** By order, the outline of what was bought. */
const DRAWINGS: Readonly<Record<string, string>> = {
  1043: 'M13 38h24l-3-17H16zM17 21c0-14 16-14 16 0M23 18h4M15 29l-7-8h4l4 3',
  1038: 'M11 19h20v14a5 5 0 0 1-5 5H16a5 5 0 0 1-5-5zM31 22c9 0 9 11 0 11M18 14v-4M24 14v-4',
  1021: 'M18 8h12l5 13H13zM24 21v19M17 40h14M30 21v5',
};

export function Orders({ orders }: { orders: readonly Order[] }): ReactNode {
  return (
    <section className="orders" aria-label="Your orders">
      <h1>Hello, Ada</h1>
      <p>Here are your orders. If anything is amiss, our concierge can put it right.</p>
      <ul>
        {orders.map(({ id, item, total, status, refunded }) => (
          <li key={id}>
            <svg viewBox="0 0 48 48" aria-hidden>
              <path d={DRAWINGS[id]} />
            </svg>
            <div>
              <strong>{item}</strong>
              <small>
                Order {id} · ${total}
              </small>
            </div>
            <span className={`status ${status}`}>
              {STATUSES[status]}
              {refunded && ` $${refunded}`}
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
