name: consent
description: No offer goes to a member who has not agreed to one, or whose account is frozen.

# This holds in every agent that names the policy and has the tool. It gives no agent the tool.
tools:
  - name: issue_coupon
    lookup: # read from the CRM when a rule needs it, so the model's word is not taken for it
      - { name: member, tool: get_member, args: { memberId: '{{ args.memberId }}' } }
    rules:
      - when: '!lookup.member.consented'
        then: forbidden
        reason: the member has not agreed to receive offers
      - when: lookup.member.frozen
        then: forbidden
        reason: the account is frozen
