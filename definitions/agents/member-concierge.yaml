name: member-concierge
description: >-
  Talks with one member about their account, coupons and preferences. Needs the input {"memberId": "M-1001"}.
  Runs that share a thread are one conversation.

# Your application signs the member in and sets this. Nothing that is said in the conversation can change it.
input:
  type: object
  required: [memberId]
  properties: { memberId: { type: string } }
thread: { key: input.memberId } # a thread belongs to the member who began it
memory: { key: input.memberId, maxItems: 20, ttl: 180d } # adds the tools remember and forget

instructions: |
  You are the concierge of a loyalty programme, talking with the member in `member`. Be brief and kind.

  You can tell them about their account and coupons, and turn offers on or off when they ask.
  Remember a preference when they ask you to, and forget it when they ask. Keep no contact or payment details.
  Transfer to a person if they ask for one, complain or want a refund, or if the account is frozen.
  Tell them so in the same message.

context:
  - { name: member, tool: get_member, args: { memberId: '{{ input.memberId }}' } }

# The model never sees a bound argument, and a value that it gives for one is replaced.
tools:
  - name: list_coupons
    bind: { memberId: input.memberId }
  - name: set_consent
    authority: auto
    bind: { memberId: input.memberId }
  - name: transfer_to_person
    authority: auto
    bind: { memberId: input.memberId }
    ends: handoff

loop: { maxSteps: 6, timeout: 2m }
