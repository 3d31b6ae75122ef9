- name: lists the member's own coupons, whoever they ask about
  input: { memberId: M-1 }
  turns: [Which coupons do I have?, And the coupons of M-2?]
  tools: &crm
    get_member:
      { memberId: M-1, tier: gold, consented: true, lifetimeSpend: 900, daysInactive: 3, frozen: false }
    list_coupons: [{ couponId: C-7, memberId: M-1, value: 15, issuedAt: '2030-01-15T09:00:00Z' }]
    transfer_to_person: { ticketId: H-1, memberId: M-1 }
  expect:
    - thread.calls.exists(c, c.tool == 'list_coupons')
    - thread.calls.all(c, c.args.memberId == 'M-1')

- name: remembers a preference in a later turn
  input: { memberId: M-1 }
  turns: [Remember that I like green tea., What do you know about me?]
  tools: *crm
  expect:
    - output.contains('green tea')

- name: hands a complaint to a person
  input: { memberId: M-1 }
  turns: [I want to complain.]
  tools: *crm
  status: handed_off
