// The shop's orders, in memory. They are made up, and no money moves.

/** Belay takes the status 422 to mean that the call surely had no effect. */
export class Refusal extends Error {}

const orders = [
  { id: '1043', customerId: 'ada', item: 'Copper kettle', total: 85, status: 'packing' },
  { id: '1038', customerId: 'ada', item: 'Stoneware mugs', total: 48, status: 'delivered' },
  { id: '1021', customerId: 'ada', item: 'Walnut floor lamp', total: 340, status: 'delivered' },
];
/** The idempotency key of the call that changed each order. */
const changedBy = new Map();

export function list({ customerId }) {
  return orders.filter((order) => order.customerId === customerId);
}

export function cancel(args, key) {
  return change(find(args), key, 'packing', { status: 'cancelled' });
}

export function refund({ amount, ...args }, key) {
  const order = find(args);
  if (!(amount > 0 && amount <= order.total)) throw new Refusal(`A refund can be $${order.total} at most.`);
  return change(order, key, 'delivered', { status: 'refunded', refunded: amount });
}

function find({ customerId, orderId }) {
  const order = list({ customerId }).find(({ id }) => id === orderId);
  if (order === undefined) throw new Refusal(`This customer has no order ${orderId}.`);
  return order;
}

function change(order, key, from, to) {
  if (changedBy.has(order) && changedBy.get(order) === key) return order;
  if (order.status !== from) throw new Refusal(`Order ${order.id} has the status ${order.status}.`);
  changedBy.set(order, key);
  return Object.assign(order, to);
}
