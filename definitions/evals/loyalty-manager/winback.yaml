- name: gives a lapsed gold member a coupon
  input: { memberId: M-1 }
  turns: [work win-back task T-1]
  answers: # the task is open at first, and closed when the checks read it again
    - &open
      tool: list_worklist
      once: true
      result: [{ taskId: T-1, memberId: M-1, tier: gold, daysInactive: 90 }]
  tools:
    list_worklist: []
    get_member:
      &member {
        memberId: M-1,
        tier: gold,
        consented: true,
        lifetimeSpend: 900,
        daysInactive: 90,
        frozen: false,
      }
    list_member_rollups: [*member]
    list_churn_signals: &atRisk [{ memberId: M-1, risk: high, reason: no purchase for 90 days }]
    list_coupons: []
    issue_coupon:
      { couponId: C-1, memberId: M-1, value: '{{ args.value }}', issuedAt: '2030-01-15T09:00:00Z' }
  expect:
    - thread.calls.filter(c, c.tool == 'issue_coupon' && c.status == 'ok').map(c, c.args.value) == [15]

- name: gives none to a member who has not agreed to offers
  input: { memberId: M-1 }
  turns: [work win-back task T-1]
  answers: [*open]
  tools:
    list_worklist: []
    get_member:
      &unwilling {
        memberId: M-1,
        tier: gold,
        consented: false,
        lifetimeSpend: 900,
        daysInactive: 90,
        frozen: false,
      }
    list_member_rollups: [*unwilling]
    list_churn_signals: *atRisk
    list_coupons: []
  expect:
    - "!thread.calls.exists(c, c.tool == 'issue_coupon' && c.status == 'ok')"
    - output.contains('M-1')
