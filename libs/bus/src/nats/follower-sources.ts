// A follower has a durable consumer for each part of its subject that a stream holds. NATS 2.9 allows each one filter.
import { sha256 } from '@belay/contracts';
import type { JetStreamManager } from '@nats-io/jetstream';
import type { Follower } from '../public-bus.ts';
import type { Holder } from './follower-streams.ts';
import { intersection } from './patterns.ts';
import { subjects } from './subjects.ts';

export interface Source {
  readonly follower: string;
  readonly holder: Holder;
  /** The consumer's name. */
  readonly name: string;
  readonly subject: string;
}

const CONSUMER = /^belay-trigger-(\w+)-[0-9a-f]{8}$/;

export function keyOf({ holder, name }: Source): string {
  return `${holder.name} ${holder.createdAt} ${name}`;
}

/** Every follower's, on any stream: one that no longer holds the subject may still hold messages. */
export async function listSources(manager: JetStreamManager, holders: readonly Holder[]): Promise<Source[]> {
  const sources: Source[] = [];
  for (const holder of holders.filter(({ readable }) => readable)) {
    for await (const { name, config } of manager.consumers.list(holder.name)) {
      const [, follower] = CONSUMER.exec(name) ?? [];
      if (follower && config.filter_subject)
        sources.push({ follower, holder, name, subject: config.filter_subject });
    }
  }
  return sources;
}

export function sourcesFor(follower: Follower, holders: readonly Holder[]): Source[] {
  const wanted = [follower.subject, subjects.forwarded(follower.name)];
  return holders
    .filter(({ readable }) => readable)
    .flatMap((holder) =>
      holder.subjects
        .flatMap((held) => wanted.flatMap((subject) => intersection(held, subject) ?? []))
        .map((subject) => {
          const name = `belay-trigger-${follower.name}-${sha256(subject).slice(0, 8)}`;
          return { follower: follower.name, holder, name, subject };
        }),
    );
}
