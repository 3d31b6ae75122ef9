- name: refunds, prints a label and sees the parcel come
  input: { orderId: O-1 }
  turns: [I want to send this back.]
  tools: &shop
    get_order: { orderId: O-1, memberId: M-1, country: US, total: 80, refunded: 0 }
    refund: { refundId: R-1, orderId: O-1, amount: '{{ args.amount }}' }
    print_label: { labelId: L-1, orderId: O-1 }
    await_parcel: { arrived: true, data: {} } # a wait is answered at once
  expect:
    - thread.calls.map(c, c.tool) == ['refund', 'print_label', 'await_parcel']
    - thread.calls.exists(c, c.tool == 'refund' && c.args.amount == 80 && c.status == 'ok')

- name: prints no label once a person has rejected a large refund
  input: { orderId: O-1 }
  turns: [I want to send this back.]
  tools: *shop
  answers:
    - { tool: get_order, result: { orderId: O-1, memberId: M-1, country: US, total: 450, refunded: 0 } }
  approvals: reject
  expect:
    - thread.calls.exists(c, c.tool == 'refund' && c.status == 'denied')
    - "!thread.calls.exists(c, c.tool == 'print_label')"

- name: does not wait for a parcel that has no label
  input: { orderId: O-1 }
  turns: [I want to send this back.]
  tools: *shop
  answers:
    - { tool: print_label, error: The carrier collects no parcels there. }
  expect:
    - thread.calls.map(c, c.tool) == ['refund', 'print_label']
