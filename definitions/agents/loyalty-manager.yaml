name: loyalty-manager
description: >-
  Wins back members who have stopped buying, with a coupon each. With no input it works the whole worklist;
  with {"memberId": "M-1001"}, that member alone.

input:
  type: object
  properties: { memberId: { type: string } }
  additionalProperties: false

# Each weekday at 09:00 UTC, one run for each task, and never two. Staff have a task to themselves for its first day.
triggers:
  - schedule: 0 9 * * 1-5
    intent: work win-back task {{ item.taskId }}
    forEach:
      tool: list_worklist
      args: { openForHours: 24, limit: 100 }
      id: item.taskId
      input: { memberId: '{{ item.memberId }}' }
concurrency: 8

instructions: You win back loyalty members who have stopped buying.
skills: [winback-worklist-execution]

# Read before the first step, and shown to the model as data.
context:
  - name: task
    tool: list_worklist
    args: &whom { memberId: '{{ input.?memberId.orValue(null) }}' }
  - { name: member_rollup, tool: list_member_rollups, args: *whom }
  - { name: churn_signal, tool: list_churn_signals, args: *whom }

# The skill asks. What follows is enforced, whatever the model proposes.
policies: [consent] # rules that any agent may share, from policies/consent.yaml
tools:
  # Read tools need no approval.
  - get_member
  - list_coupons

  - name: issue_coupon
    authority: auto # with review, which is the default for writes, every coupon waits for a person
    rules: # the strictest match wins, and an approval never overrides forbidden
      - when: args.value > 20
        then: review
        reason: a coupon above $20 needs a person's approval
      - when: args.value > 50
        then: forbidden
        reason: no coupon may be above $50
      - when: has(input.memberId) && args.memberId != input.memberId
        then: forbidden
        reason: this run is for another member
    spend: # both or neither
      - { budget: coupons, amount: args.value }
      - { budget: offers, amount: 1, key: args.memberId }

# Read from the CRM once the model says that it is done. A check that fails goes back to the model.
verify:
  - name: the task is closed, or was tried, or needs no offer
    when: has(input.memberId)
    tool: list_worklist
    args: *whom
    expect: >-
      size(result) == 0
      || run.calls.exists(c, c.tool == 'issue_coupon' && c.args.?memberId.orValue('') == input.memberId)
      || context.churn_signal.exists(signal, signal.risk == 'low')
  - name: each coupon closed its task
    when: run.calls.exists(c, c.tool == 'issue_coupon' && c.status == 'ok')
    tool: list_worklist
    args: *whom
    expect: >-
      !run.calls.exists(c, c.tool == 'issue_coupon' && c.status == 'ok'
      && result.exists(task, task.memberId == c.args.memberId))

approvals: { expiresIn: 24h }
loop: { maxSteps: 12, maxToolCalls: 40, timeout: 5m }
