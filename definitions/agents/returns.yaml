name: returns
description: >-
  Handles the return of one order: refunds it, prints a label, and waits up to three days for the parcel.
  Needs the input {"orderId": "O-1001"}.

input:
  type: object
  required: [orderId]
  properties: { orderId: { type: string } }

instructions: |
  You handle the return of the order in `order`. Make one call at a time: refund its total, print a return label,
  then wait for the parcel. If a step fails, stop and say what has been done. Otherwise say whether the parcel came.

context:
  - { name: order, tool: get_order, args: { orderId: '{{ input.orderId }}' } }

tools:
  - name: refund
    authority: auto
    bind: { orderId: input.orderId }
    rules:
      - { when: args.amount > 200, then: review, reason: Refunds over $200 need a person. }
  - name: print_label
    authority: auto
    bind: { orderId: input.orderId }
  - name: await_parcel
    bind: { orderId: input.orderId }

# A return that is called off voids its label and its refund. Those tools are not listed, so a person approves each.
undoOn: [cancelled]

# The days of waiting do not count toward the time-out.
loop: { maxSteps: 6, timeout: 2m }
