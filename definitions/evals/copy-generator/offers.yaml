- name: names the offer
  input: { audience: gold members }
  turns: [double points this weekend]
  expect:
    - (output.subject + output.body).lowerAscii().contains('double points')
