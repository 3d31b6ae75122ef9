import { defineTool, ToolError, z } from 'belay-harness';
import { withCrm } from '../crm/database.ts';
import { requireOrder } from '../crm/orders.ts';
import { label, orderId, refund } from '../crm/records.ts';

const INSERT_REFUND = `
  INSERT INTO refunds (refundId, orderId, amount, idempotencyKey)
  VALUES ('R-' || (SELECT count(*) + 1 FROM refunds), :orderId, :amount, :idempotencyKey)`;

const INSERT_LABEL = `
  INSERT INTO labels (labelId, orderId, idempotencyKey)
  VALUES ('L-' || (SELECT count(*) + 1 FROM labels), :orderId, :idempotencyKey)
  ON CONFLICT (idempotencyKey) DO NOTHING`;

export const getOrder = defineTool({
  name: 'get_order',
  description: 'Read an order, with how much of it has been refunded.',
  scope: 'orders:read',
  effect: 'read',
  input: z.object({ orderId }),
  execute: (args) => withCrm((crm) => requireOrder(crm, args.orderId)),
});

export const refundOrder = defineTool({
  name: 'refund',
  description: 'Pay back some or all of an order.',
  scope: 'orders:write',
  effect: 'idempotent',
  input: z.object({ orderId, amount: z.int().positive().describe('In whole dollars.') }),
  undo: { tool: 'void_refund', args: { refundId: '{{ result.refundId }}' } },
  execute: (args, { idempotencyKey }) =>
    withCrm((crm) => {
      const made = crm.prepare('SELECT * FROM refunds WHERE idempotencyKey = ?');
      if (made.get(idempotencyKey) === undefined) {
        const { total, refunded } = requireOrder(crm, args.orderId);
        if (args.amount > total - refunded)
          throw new ToolError(`Only $${total - refunded} of ${args.orderId} is left to refund.`);
        crm.prepare(INSERT_REFUND).run({ ...args, idempotencyKey });
      }
      return refund.parse(made.get(idempotencyKey));
    }),
});

export const printLabel = defineTool({
  name: 'print_label',
  description: 'Make the label with which the customer sends an order back.',
  scope: 'orders:write',
  effect: 'idempotent',
  input: z.object({ orderId }),
  undo: { tool: 'void_label', args: { labelId: '{{ result.labelId }}' } },
  execute: (args, { idempotencyKey }) =>
    withCrm((crm) => {
      const { country } = requireOrder(crm, args.orderId);
      if (country !== 'US') throw new ToolError(`The carrier collects no parcels in ${country}.`);
      crm.prepare(INSERT_LABEL).run({ ...args, idempotencyKey });
      return label.parse(crm.prepare('SELECT * FROM labels WHERE idempotencyKey = ?').get(idempotencyKey));
    }),
});

export const voidRefund = defineTool({
  name: 'void_refund',
  description: 'Take back a refund.',
  scope: 'orders:write',
  effect: 'idempotent',
  input: refund.pick({ refundId: true }),
  execute: ({ refundId }) =>
    withCrm((crm) => {
      const row = crm.prepare('UPDATE refunds SET voided = 1 WHERE refundId = ? RETURNING *').get(refundId);
      if (row === undefined) throw new ToolError(`There is no refund ${refundId}.`);
      return refund.parse(row);
    }),
});

export const voidLabel = defineTool({
  name: 'void_label',
  description: 'Make a return label invalid.',
  scope: 'orders:write',
  effect: 'idempotent',
  input: label.pick({ labelId: true }),
  execute: ({ labelId }) =>
    withCrm((crm) => {
      const row = crm.prepare('UPDATE labels SET voided = 1 WHERE labelId = ? RETURNING *').get(labelId);
      if (row === undefined) throw new ToolError(`There is no label ${labelId}.`);
      return label.parse(row);
    }),
});
