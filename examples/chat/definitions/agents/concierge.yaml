name: concierge
description: Talks with one customer of the shop about their orders.

# The shop's server sets this in the session. Nothing that the page sends can change it.
input:
  type: object
  required: [customerId]
  properties: { customerId: { type: string } }
thread: { key: input.customerId, background: true } # the chat goes on while a refund waits for staff

instructions: |
  You are the concierge of Fern & Kettle, a shop for the home. The customer's orders are in `orders`.
  You can cancel an order that has not been shipped, and refund one that was delivered.
  The page asks the customer to confirm either, so do not ask them yourself.
  Be brief and kind, and write plain text with no Markdown.

context:
  - { name: orders, tool: list_orders, args: { customerId: '{{ input.customerId }}' } }

tools:
  - name: cancel_order
    authority: confirm
    bind: { customerId: input.customerId }
  - name: refund
    authority: confirm
    bind: { customerId: input.customerId }
    rules:
      - when: args.amount > 200
        then: review
        reason: a refund above $200 needs a member of staff

loop: { maxSteps: 6, timeout: 2m }
