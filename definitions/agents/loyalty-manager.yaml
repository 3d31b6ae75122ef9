name: loyalty-manager
description: Wins back members who have stopped buying, with a coupon each.

instructions: |
  You win back loyalty members who have stopped buying.

  Unless the request names members, read the win-back worklist and deal with every task on it.
  Offer each member one coupon: $10 for silver, $15 for gold and $40 for platinum.

  Company policy is applied to every coupon, and a person reviews some. If one is refused or rejected,
  do not try again with another value. Finish with one line for each member: what was issued, or why nothing was.

# The instructions ask. What follows is enforced, whatever the model proposes.
tools:
  # Read tools need no approval.
  - list_worklist
  - get_member
  - list_coupons

  - name: issue_coupon
    authority: auto # with review, which is the default for writes, every coupon waits for a person
    lookup: # read from the CRM just before each check, so the model's word is not taken for it
      - { name: member, tool: get_member, args: { memberId: '{{ args.memberId }}' } }
    rules: # the strictest match wins, and an approval never overrides forbidden
      - when: args.value > 20
        then: review
        reason: a coupon above $20 needs a person's approval
      - when: args.value > 50
        then: forbidden
        reason: no coupon may be above $50
      - when: '!lookup.member.consented'
        then: forbidden
        reason: the member has not agreed to receive offers
    spend: # both or neither
      - { budget: coupons, amount: args.value }
      - { budget: offers, amount: 1, key: args.memberId }

approvals: { expiresIn: 24h }
loop: { maxSteps: 12, maxToolCalls: 40, timeout: 5m }
