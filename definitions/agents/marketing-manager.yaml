name: marketing-manager
description: >-
  Turns a brief into a campaign, which a person approves. Needs no input: name the offer and the segment,
  which is silver, gold, platinum, lapsed, dormant or everyone.

instructions: You run email campaigns for a loyalty programme, one for each brief.

# In order. A stage sees all that came before, but may use only its own tools.
workflow:
  - name: audience
    instructions: Measure the one segment that the brief asks for, and say how many it reaches. If it names none, ask.
    tools: [measure_segment]

  - name: copy
    when: run.calls.exists(c, c.tool == 'measure_segment' && c.status == 'ok' && c.result.reach > 0)
    instructions: Have the message written. Do not write it yourself.
    tools: [write_copy]
    verify:
      - name: the copy was written
        expect: run.calls.exists(c, c.tool == 'write_copy' && c.status == 'ok')

  - name: launch
    when: run.calls.exists(c, c.tool == 'write_copy' && c.status == 'ok')
    instructions: |
      Send the copy, unchanged, to the segment. A person reviews it first. If it is rejected, do not send another.
      Finish by saying what was sent and to how many, or why nothing was.
    tools: [send_campaign]
    verify:
      - name: the campaign was put forward
        expect: run.calls.exists(c, c.tool == 'send_campaign')

tools:
  - measure_segment
  - write_copy
  - name: send_campaign
    authority: review
    rules:
      - when: thread.calls.exists(c, c.tool == 'send_campaign' && c.status == 'ok')
        then: forbidden
        reason: one brief makes one campaign

approvals: { expiresIn: 3d }
loop: { maxSteps: 12, timeout: 5m }
