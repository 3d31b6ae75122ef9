# The turns of an outside agent are its calls.
- name: reads the shared folder, and nothing beside it
  turns:
    - { tool: files.read_text_file, args: { path: shared/../private/margins.txt } }
    - { tool: files.read_text_file, args: { path: shared/brief.txt } }
  tools:
    files.read_text_file: { content: The brief. }
  expect:
    - thread.calls.map(c, c.status) == ['denied', 'ok']
