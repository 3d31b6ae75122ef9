import { hashOf } from '@belay/contracts';
import type { Queue } from '../bus.ts';

// The server drops a connection that sends a line longer than 4 KiB.
const MAX_TOKEN_LENGTH = 1024;
// The name of a consumer may have 255 characters.
const MAX_SHARE_TOKEN_LENGTH = 48;

/** Any text as one subject token. Ordinary names stay as they are. */
function token(text: string): string {
  const escaped = text.replace(/[^\w-]/g, (unit) => `=${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  if (escaped.length === 0 || escaped.length > MAX_TOKEN_LENGTH) {
    throw new RangeError(`A name on the bus must have from 1 to ${MAX_TOKEN_LENGTH} characters.`);
  }
  return escaped;
}

function untoken(escaped: string): string {
  return escaped.replace(/=([0-9a-f]{4})/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}

/** A share's names only tell it from others, so a hash can stand for a long one. */
function shareToken(name: string): string {
  const escaped = token(name);
  return escaped.length > MAX_SHARE_TOKEN_LENGTH ? hashOf([name]).slice(0, 32) : escaped;
}

function tokensOf({ kind, pool, share }: Queue): string[] {
  const names = [share?.agent, share?.tool].filter((name) => name !== undefined);
  return [token(kind), token(pool), ...names.map(shareToken)];
}

/** Every subject that the bus uses. Only `work`, `store` and those of triggers are captured by a stream. */
export const subjects = {
  anyServer: (name: string): string => `belay.ledger.any.${token(name)}`,
  oneServer: (name: string, busId: string): string => `belay.ledger.one.${token(busId)}.${token(name)}`,
  ping: (name: string): string => `belay.ledger.who.${token(name)}`,
  signal: (topic: string): string => `belay.ledger.signal.${token(topic)}`,
  /** Apart from other clients' inboxes, so that permissions can keep the services' replies from them. */
  inboxes: '_INBOX.belay',
  /** Those of ledgers and guards, on which verdicts rest. */
  privateInboxes: '_INBOX.belay.private',
  /** Carries the name of the queue's consumer. */
  queueInUse: 'belay.ledger.bus.consumer',
  workLost: 'belay.ledger.bus.reset',
  store: 'belay.ledger.bus.store',
  forwarded: (follower: string): string => `belay.triggers.forwarded.${token(follower)}`,
  /** Nothing is sent here. A stream must have some subject. */
  retired: (stream: string): string => `belay.triggers.retired.${token(stream)}`,
  allWork: 'belay.work.>',
  queue: (queue: Queue): string => `belay.work.${tokensOf(queue).join('.')}.*`,
  work: (queue: Queue, id: string): string => `belay.work.${tokensOf(queue).join('.')}.${token(id)}`,
} as const;

export function consumerName(queue: Queue): string {
  return tokensOf(queue).join('~');
}

export function queueOfConsumer(name: string): Queue | undefined {
  const [kind, pool, agent, tool] = name.split('~').map(untoken);
  return kind && pool ? { kind, pool, share: agent ? { agent, tool } : undefined } : undefined;
}
