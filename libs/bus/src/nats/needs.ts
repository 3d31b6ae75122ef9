// The permissions that each service needs, spelt as docs/guides/securing-nats.md spells them. A test compares the two.
import { STREAMS } from '@belay/contracts';
import { STORE_STREAM } from './store-record.ts';
import { WORK_STREAM } from './streams.ts';
import { subjects } from './subjects.ts';

export type Permissions = Readonly<Record<'publish' | 'subscribe', readonly string[]>>;

function toKeep(stream: string): string[] {
  return [`$JS.API.STREAM.INFO.${stream}`, `$JS.API.STREAM.CREATE.${stream}`];
}

function toConsume(stream: string): string[] {
  return [
    `$JS.API.STREAM.MSG.GET.${stream}`,
    `$JS.API.CONSUMER.INFO.${stream}.*`,
    `$JS.API.CONSUMER.CREATE.${stream}.>`,
    `$JS.API.CONSUMER.DURABLE.CREATE.${stream}.*`,
    `$JS.API.CONSUMER.MSG.NEXT.${stream}.*`,
    `$JS.ACK.${stream}.>`,
    `$JS.ACK.*.*.${stream}.*.*.*.*.*.>`,
  ];
}

const REQUESTS = ['belay.ledger.any.*', 'belay.ledger.one.>', 'belay.ledger.who.*'];
const SIGNALS = 'belay.ledger.signal.*';
const INBOXES = `${subjects.inboxes}.>`;
const PRIVATE_INBOXES = `${subjects.privateInboxes}.>`;

/** Without the subjects on which any message has an effect or reaches users' programs, since those cannot be tried. */
const EVERY_SERVICE: Permissions = {
  publish: [
    ...REQUESTS,
    SIGNALS,
    subjects.queueInUse,
    INBOXES,
    ...toKeep(WORK_STREAM.name),
    ...toConsume(WORK_STREAM.name),
    `$JS.API.CONSUMER.LIST.${WORK_STREAM.name}`,
  ],
  subscribe: [SIGNALS, 'belay.ledger.bus.*', INBOXES],
};

const OF_SERVICE: Readonly<Record<string, Permissions>> = {
  guard: {
    publish: [subjects.anyServer('record_verdicts'), subjects.anyServer('record_checked_answer')],
    subscribe: [
      PRIVATE_INBOXES,
      subjects.anyServer('check_answer'),
      'belay.ledger.one.*.check_answer',
      subjects.ping('check_answer'),
    ],
  },
  ledger: {
    publish: [
      subjects.allWork,
      ...[STORE_STREAM.name, STREAMS.intents, STREAMS.outcomes, STREAMS.events].flatMap(toKeep),
      ...toConsume(STREAMS.intents),
      `$JS.API.STREAM.MSG.GET.${STORE_STREAM.name}`,
    ],
    subscribe: [PRIVATE_INBOXES, ...REQUESTS],
  },
};

export function needsOf(services: readonly string[]): Permissions {
  const all = [EVERY_SERVICE, ...services.flatMap((service) => OF_SERVICE[service] ?? [])];
  return {
    publish: [...new Set(all.flatMap(({ publish }) => publish))],
    subscribe: [...new Set(all.flatMap(({ subscribe }) => subscribe))],
  };
}
