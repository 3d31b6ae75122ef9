// Streams.Read: one stream, `$all`, and subscriptions to `$all`.
import { randomUUID } from 'node:crypto';
import type { StoredEvent } from './log.ts';
import { streamDeleted, type Node } from './node.ts';
import { failure, identifierOf, ReadReq, ReadResp, streamNameOf, uuidOf } from './protocol.ts';

const DEFAULT_SEARCH_WINDOW = 32;

export function read(node: Node, call) {
  node.counts.read += 1;
  if (node.ignoresReads) return;
  const options = call.request.getOptions();
  const send = (event: StoredEvent) => {
    node.counts.eventsSent += 1;
    call.write(responseOf(event, !options.getUuidOption().hasString()));
  };
  const refusal =
    node.refusalOf(call) ?? (options.hasStream() ? readStream : readAll)(node, call, options, send);
  if (refusal) call.emit('error', refusal);
}

const isBackwards = (options) => options.getReadDirection() === ReadReq.Options.ReadDirection.BACKWARDS;

function readStream({ log }: Node, call, options, send) {
  if (options.hasSubscription()) return failure('UNIMPLEMENTED', 'The double subscribes to $all alone.');
  const where = options.getStream();
  const stream = streamNameOf(where.getStreamIdentifier());
  if (log.tombstones.has(stream)) return streamDeleted(stream);
  const events = log.streams.get(stream);
  const first = log.truncations.get(stream) ?? 0;
  if (events === undefined || first === Infinity) {
    call.write(
      new ReadResp().setStreamNotFound(
        new ReadResp.StreamNotFound().setStreamIdentifier(identifierOf(stream)),
      ),
    );
  } else {
    const from = where.hasEnd() ? Infinity : Number(where.getRevision());
    const found = isBackwards(options)
      ? events.filter(({ revision }) => revision >= first && revision <= from).toReversed()
      : events.filter(({ revision }) => revision >= Math.max(first, from));
    found.slice(0, Number(options.getCount())).forEach(send);
  }
  call.end();
}

/** A read forwards includes the event at its position. A read backwards and a subscription do not. */
function readAll({ log, failsReads }: Node, call, options, send) {
  const where = options.getAll();
  const position = where.hasPosition() ? Number(where.getPosition().getCommitPosition()) : undefined;
  const start = where.hasEnd() ? log.all.length : log.indexAt(position ?? 0);
  if (start === undefined) return failure('UNKNOWN', 'Unexpected ReadAllResult: InvalidPosition');
  if (failsReads && position !== undefined) return failure('UNKNOWN', 'Unexpected ReadAllResult: Error');
  const matches = matcherOf(options.getFilter());
  if (options.hasSubscription()) {
    return subscribe(log, call, { after: position ?? log.all[start - 1]?.position ?? -1, matches, send });
  }
  const step = isBackwards(options) ? -1 : 1;
  let left = Number(options.getCount());
  for (let index = step === 1 ? start : start - 1; left > 0 && log.all[index]; index += step) {
    if (!matches(log.all[index])) continue;
    send(log.all[index]);
    left -= 1;
  }
  call.end();
}

function subscribe(log, call, { after, matches, send }) {
  const filter = call.request.getOptions().getFilter();
  const every =
    filter && (filter.getMax() || DEFAULT_SEARCH_WINDOW) * filter.getCheckpointintervalmultiplier();
  let scanned = 0;
  const catchUp = () => {
    for (const event of log.all.slice(log.all.findLastIndex(({ position }) => position <= after) + 1)) {
      after = event.position;
      if (matches(event)) send(event);
      if (!every || ++scanned % every !== 0) continue;
      const checkpoint = new ReadResp.Checkpoint()
        .setCommitPosition(String(after))
        .setPreparePosition(String(after));
      call.write(new ReadResp().setCheckpoint(checkpoint));
    }
  };
  call.write(
    new ReadResp().setConfirmation(new ReadResp.SubscriptionConfirmation().setSubscriptionId(randomUUID())),
  );
  catchUp();
  call.write(new ReadResp().setCaughtUp(new ReadResp.CaughtUp()));
  log.listeners.add(catchUp);
  call.on('cancelled', () => log.listeners.delete(catchUp));
}

function matcherOf(filter): (event: StoredEvent) => boolean {
  if (!filter) return () => true;
  const field = filter.hasEventType() ? 'type' : 'stream';
  const expression = filter.getEventType() ?? filter.getStreamIdentifier();
  if (expression.getRegex()) return (event) => new RegExp(expression.getRegex()).test(event[field]);
  return (event) => expression.getPrefixList().some((prefix) => event[field].startsWith(prefix));
}

function responseOf(event: StoredEvent, structuredId: boolean) {
  const position = String(event.position);
  const recorded = new ReadResp.ReadEvent.RecordedEvent()
    .setId(uuidOf(event.id, structuredId))
    .setStreamIdentifier(identifierOf(event.stream))
    .setStreamRevision(String(event.revision))
    .setCommitPosition(position)
    .setPreparePosition(position)
    .setCustomMetadata(event.metadata)
    .setData(event.data);
  // `created` is in ticks of 100 ns.
  recorded
    .getMetadataMap()
    .set('type', event.type)
    .set('content-type', event.contentType)
    .set('created', `${event.createdAt}0000`);
  return new ReadResp().setEvent(new ReadResp.ReadEvent().setEvent(recorded).setCommitPosition(position));
}
