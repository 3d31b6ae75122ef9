# Programs that run in the sandbox, with no shell. A path needs no check here: the sandbox decides what it can reach.
# Under Docker Compose, the pool sends them to the one executor that can make a sandbox.
- name: run_tests
  description: Run the project's tests. The exit code is 0 if they all pass.
  pool: commands
  command: { argv: [node, --test, --test-reporter=tap], readOnly: true }
  timeout: 1m

- name: find_text
  description: List the lines of the project that hold a text, each as path:line:content.
  pool: commands
  input: { type: object, required: [text], properties: { text: { type: string } } }
  command: { argv: [grep, -rnF, --, '{{ args.text }}', .], readOnly: true }

- name: read_file
  description: Read one file of the project.
  pool: commands
  input: { type: object, required: [path], properties: { path: { type: string } } }
  command: { argv: [cat, --, '{{ args.path }}'], readOnly: true }

- name: write_file
  description: Replace one file of the project with new content.
  pool: commands
  effect: idempotent
  input:
    type: object
    required: [path, content]
    properties: { path: { type: string }, content: { type: string } }
  command: { argv: [dd, 'of={{ args.path }}', status=none], stdin: '{{ args.content }}' }
