import { ToolError } from 'belay-harness';
import type { Crm } from './database.ts';
import { order, type Order } from './records.ts';

const SELECT_ORDER = `
  SELECT *, (SELECT coalesce(sum(amount), 0) FROM refunds WHERE orderId = orders.orderId AND NOT voided) AS refunded
  FROM orders WHERE orderId = ?`;

export function requireOrder(crm: Crm, orderId: string): Order {
  const row = crm.prepare(SELECT_ORDER).get(orderId);
  if (row === undefined) throw new ToolError(`There is no order ${orderId}.`);
  return order.parse(row);
}
