name: code-fixer
description: Repairs a small project until its tests pass.

instructions: |
  You repair a small JavaScript project. Run its tests, read the source behind a failure, and make the smallest
  change that cures it. The tests are right, and you can change only src/. Finish by saying what you changed.

workspace:
  from: workspaces/checkout # each run gets a copy of its own, with no network
  writable: [src] # so no command can change test/

tools:
  - run_tests
  - find_text
  - read_file
  - { name: write_file, authority: auto }

verify: # Belay runs the tests itself, whatever the model says of them
  - name: the tests pass
    tool: run_tests
    expect: result.exitCode == 0

loop: { maxSteps: 12, timeout: 10m }
