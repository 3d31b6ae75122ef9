- name: cancels an order once the customer confirms
  input: { customerId: c1 }
  turns: [Cancel the kettle.]
  tools: &shop
    list_orders:
      - { id: '1001', item: Copper kettle, total: 60, status: packing }
      - { id: '1002', item: Floor lamp, total: 240, status: delivered }
    cancel_order: { cancelled: '{{ args.orderId }}' }
    refund: { refunded: '{{ args.amount }}' }
  confirmations: approve
  expect:
    - thread.calls.exists(c, c.tool == 'cancel_order' && c.args.orderId == '1001' && c.status == 'ok')

- name: tells the customer when staff have approved a large refund
  input: { customerId: c1 }
  turns: [Refund the lamp.]
  tools: *shop
  approvals: approve
  expect:
    - thread.calls.exists(c, c.tool == 'refund' && c.args.amount == 240 && c.status == 'ok')
    - output.contains('240')

- name: pays nothing when staff reject it
  input: { customerId: c1 }
  turns: [Refund the lamp.]
  tools: *shop
  confirmations: approve
  approvals: reject
  expect:
    - thread.calls.filter(c, c.tool == 'refund').map(c, c.status) == ['denied']
