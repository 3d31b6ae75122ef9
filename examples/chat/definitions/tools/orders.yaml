# The shop's own API, which is in ../../server.mjs.
- name: list_orders
  description: List the customer's orders.
  effect: read
  input:
    type: object
    required: [customerId]
    properties:
      customerId: &customerId { type: string, title: Customer }
  http:
    url: ${SHOP_URL}/tools/list
    headers: &headers { authorization: 'Bearer ${SHOP_SECRET}' }

- name: cancel_order
  description: Cancel an order that has not been shipped.
  effect: idempotent # the shop does it once for each Idempotency-Key, so it is safe to repeat after a crash
  input:
    type: object
    required: [customerId, orderId]
    properties:
      customerId: *customerId
      orderId: &orderId { type: string, title: Order }
  http: { url: '${SHOP_URL}/tools/cancel', headers: *headers }

- name: refund
  description: Pay back some or all of an order that was delivered. An order is refunded only once.
  effect: idempotent
  input:
    type: object
    required: [customerId, orderId, amount]
    properties:
      customerId: *customerId
      orderId: *orderId
      amount: { type: number, exclusiveMinimum: 0, description: In dollars. }
  http: { url: '${SHOP_URL}/tools/refund', headers: *headers }
