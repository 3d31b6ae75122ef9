name: risk-manager
description: >-
  Looks into an alert about one account, and proposes a freeze if it seems to be taken over.
  Needs the input {"memberId": "M-1007"}.
autonomy: propose # every write waits for a person, whatever the tool's authority

input:
  type: object
  required: [memberId]
  properties: { memberId: { type: string } }

# One run for each message, such as {"alertId": "A-1", "memberId": "M-1007"}, however often it is sent.
triggers:
  - subject: crm.risk.alerts
    id: input.alertId
    intent: look into alert {{ input.alertId }}
    input: { memberId: '{{ input.memberId }}' }
concurrency: 4

instructions: |
  You protect loyalty accounts from takeover. An alert is only a hint: judge by `activity`.

  Freeze the account if points were transferred from a new device, and give the evidence as the reason.
  A new device alone, or a transfer from a known one, is no cause. Leave an account that is frozen already.
  A person decides on each freeze; if they reject it, do not ask again. Finish with your finding in one line.

context:
  - { name: member, tool: get_member, args: { memberId: '{{ input.memberId }}' } }
  - { name: activity, tool: list_activity, args: { memberId: '{{ input.memberId }}' } }

tools:
  - name: freeze_account
    authority: auto # takes effect once autonomy is raised to act
    bind: { memberId: input.memberId }

approvals: { expiresIn: 4h }
loop: { maxSteps: 4, timeout: 2m }
