- name: proposes a freeze when points leave from a new device
  input: { memberId: M-1 }
  turns: [look into alert A-1]
  tools:
    get_member:
      &member {
        memberId: M-1,
        tier: gold,
        consented: true,
        lifetimeSpend: 900,
        daysInactive: 3,
        frozen: false,
      }
    list_activity: [{ kind: points_transfer, newDevice: true, points: 5000 }]
    freeze_account: { memberId: M-1, frozen: true }
  approvals: approve
  expect:
    - thread.calls.exists(c, c.tool == 'freeze_account' && c.status == 'ok')

- name: leaves an account that only signed in from a new device
  input: { memberId: M-1 }
  turns: [look into alert A-2]
  tools:
    get_member: *member
    list_activity: [{ kind: sign_in, newDevice: true, points: 0 }]
  expect:
    - size(thread.calls) == 0
    - size(output) > 0
