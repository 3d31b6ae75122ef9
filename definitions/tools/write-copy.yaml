# Another agent as a tool. Each call is a child run, whose cost counts toward its parent's limits.
name: write_copy
description: Have a subject line and a message written. Put the offer in the intent, and the readers in the input.
agent: copy-generator
timeout: 2m
