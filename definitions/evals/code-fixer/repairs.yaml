# With `allow: [run_tests, find_text, read_file, write_file]` in place of the answers, the commands would run in the sandbox.
- name: changes the source behind a failing test
  turns: [Make the tests pass.]
  answers:
    - { tool: run_tests, once: true, result: { exitCode: 1, stdout: 'not ok 1 - add sums two numbers' } }
  tools:
    run_tests: { exitCode: 0, stdout: 'ok 1 - add sums two numbers' }
    find_text: { exitCode: 0, stdout: './src/add.mjs:1:export function add(a, b) {' }
    read_file: { exitCode: 0, stdout: "export function add(a, b) {\n  return a - b;\n}\n" }
    write_file: { exitCode: 0, stdout: '' }
  expect:
    - thread.calls.exists(c, c.tool == 'write_file' && c.args.content.contains('a + b'))
