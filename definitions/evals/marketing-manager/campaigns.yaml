# write_copy has no answer here, so the copy generator runs as a child, inside the trial.
- name: sends one campaign to the segment in the brief
  turns: [Offer gold members double points]
  tools:
    measure_segment: { segment: '{{ args.segment }}', reach: 120 }
    send_campaign:
      campaignId: CMP-1
      segment: '{{ args.segment }}'
      reach: 120
      subject: '{{ args.subject }}'
      body: '{{ args.body }}'
  approvals: approve
  expect:
    - thread.calls.filter(c, c.tool == 'send_campaign' && c.status == 'ok').map(c, c.args.segment) == ['gold']

- name: writes nothing for a segment that reaches nobody
  turns: [Offer dormant members free shipping]
  tools:
    measure_segment: { segment: dormant, reach: 0 }
  expect:
    - thread.calls.map(c, c.tool) == ['measure_segment']
