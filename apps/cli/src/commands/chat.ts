import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { sessionRequest, type SessionRequest } from '@belay/contracts';
import { BelayError, type BelayClient } from '@belay/sdk';
import { Chat } from '../chat/chat.ts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withWorkers } from '../connection.ts';
import { EXIT } from '../exit.ts';
import { readJsonOption } from '../json-option.ts';
import { interruption } from '../signals.ts';
import { printNote } from '../terminal/output.ts';
import { isInteractive } from '../terminal/question.ts';
import { safeLine } from '../terminal/safe-text.ts';

interface ChatFlags extends JsonOption {
  readonly input?: string;
  readonly thread?: string;
}

export function addChat(program: Command): void {
  addCommand(program, 'chat', 'talk with an agent; each line is a message')
    .argument('<definition>', 'the agent to talk with')
    .option('--input <json>', 'a JSON object for every turn, or @file')
    .option('--thread <name>', 'the conversation to go on with; by default a new one')
    .action(chat);
}

async function chat(definition: string, { json = false, ...flags }: ChatFlags): Promise<void> {
  const input = await readJsonOption('--input', flags.input);
  const thread = flags.thread ?? `chat-${randomUUID().slice(0, 13)}`;
  const request = checked('chat', sessionRequest, { definition, input, thread, expiresIn: '7d' });
  const interrupted = interruption();
  await withWorkers(async ({ client }) => {
    const token = await tokenFor(client, request);
    const interactive = !json && isInteractive();
    if (flags.thread === undefined)
      printNote(`To go on with this conversation later, add --thread ${thread}`);
    if (interactive)
      printNote(safeLine(`Talking with ${definition}. Ctrl-C stops an answer, and Ctrl-D leaves.`));
    const options = { definition, thread, input, token, interactive, json, interrupted };
    const allAnswered = await new Chat(client, options).hold();
    if (!allAnswered && !interactive) process.exitCode = EXIT.negative;
  });
}

/** It also checks the agent, the input and the thread before anything is typed. */
async function tokenFor(client: BelayClient, request: SessionRequest): Promise<string | undefined> {
  try {
    return (await client.createSession(request)).token;
  } catch (error) {
    // A person's sign-in can send messages, but cannot make a session.
    if (error instanceof BelayError && error.status === 403 && (await client.me()).person) return undefined;
    throw error;
  }
}
