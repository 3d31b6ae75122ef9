// Streams.Append and Streams.BatchAppend.
import type { Expected, ProposedEvent } from './log.ts';
import { streamDeleted, type Append, type Node, type AppendResult } from './node.ts';
import {
  Any,
  AppendResp,
  BatchAppendResp,
  failure,
  grpc,
  identifierOf,
  shared,
  Status,
  streamNameOf,
  WellKnownEmpty,
} from './protocol.ts';

export function append(node: Node, call, respond) {
  node.counts.append += 1;
  let request: Append;
  call.on('data', (message) => {
    if (message.hasOptions()) request = begin(message.getOptions(), message.getOptions().getRevision());
    else request.events.push(eventOf(message.getProposedMessage()));
  });
  call.on('end', () => {
    if (call.cancelled || !request) return;
    const refusal = node.refusalOf(call);
    if (refusal) return respond(refusal);
    node.append(request, (outcome) => {
      if (outcome.kind === 'success' || outcome.kind === 'conflict')
        respond(null, responseTo(request, outcome));
      else if (outcome.kind !== 'unanswered') respond(failureOf(request, outcome));
    });
  });
}

export function batchAppend(node: Node, call) {
  const open = new Map<string, Append>();
  call.on('data', (message) => {
    const correlationId = message.getCorrelationId();
    const key = correlationId.getString();
    const options = message.getOptions();
    const deadline = options?.getDeadline21100()?.toDate().getTime();
    if (options) open.set(key, { ...begin(options, options.getStreamPosition()), deadline });
    const request = open.get(key);
    request.events.push(...message.getProposedMessagesList().map(eventOf));
    if (!message.getIsFinal()) return;
    open.delete(key);
    node.counts.batchAppend += 1;
    // A refusal ends the whole stream, and so fails every append on it.
    const refusal = node.refusalOf(call);
    if (refusal) return void call.emit('error', refusal);
    node.append(request, (outcome) => {
      if (outcome.kind !== 'unanswered' && call.writable)
        call.write(batchResponseTo(request, outcome).setCorrelationId(correlationId));
    });
  });
  call.on('end', () => call.end());
}

function batchResponseTo(request: Append, outcome: AppendResult) {
  const response = new BatchAppendResp().setStreamIdentifier(identifierOf(request.stream));
  if (outcome.kind !== 'success') return response.setError(statusOf(request, outcome));
  const success = new BatchAppendResp.Success().setCurrentRevision(String(outcome.revision));
  return response.setSuccess(success.setPosition(at(new shared.AllStreamPosition(), outcome.position)));
}

function begin(options, revision: string): Append {
  let expected: Expected = Number(revision);
  if (options.hasNoStream()) expected = -1;
  if (options.hasAny()) expected = 'any';
  if (options.hasStreamExists()) expected = 'stream_exists';
  return { stream: streamNameOf(options.getStreamIdentifier()), expected, events: [] };
}

function eventOf(message): ProposedEvent {
  return {
    id: message.getId().getString().toLowerCase(),
    type: message.getMetadataMap().get('type'),
    contentType: message.getMetadataMap().get('content-type'),
    data: Buffer.from(message.getData_asU8()),
    metadata: Buffer.from(message.getCustomMetadata_asU8()),
  };
}

const at = (message, position: number) =>
  message.setCommitPosition(String(position)).setPreparePosition(String(position));

/** The two calls say the same in messages whose fields differ a little. */
function mismatch(wrong, { expected, revision, Empty, setters: [setExpected, setCurrent] }) {
  if (expected === 'any') wrong.setExpectedAny(new Empty());
  else if (expected === 'stream_exists') wrong.setExpectedStreamExists(new Empty());
  else if (expected === -1) wrong.setExpectedNoStream(new Empty());
  else wrong[setExpected](String(expected));
  return revision === -1 ? wrong.setCurrentNoStream(new Empty()) : wrong[setCurrent](String(revision));
}

function responseTo({ expected }: Append, outcome) {
  if (outcome.kind === 'success') {
    const success = new AppendResp.Success().setCurrentRevision(String(outcome.revision));
    return new AppendResp().setSuccess(success.setPosition(at(new AppendResp.Position(), outcome.position)));
  }
  const setters = ['setExpectedRevision', 'setCurrentRevision'];
  const wrong = mismatch(new AppendResp.WrongExpectedVersion(), {
    ...outcome,
    expected,
    Empty: shared.Empty,
    setters,
  });
  return new AppendResp().setWrongExpectedVersion(wrong);
}

function failureOf({ stream }: Append, outcome: AppendResult) {
  switch (outcome.kind) {
    case 'too_large':
      return failure('INVALID_ARGUMENT', 'The append is too large.', {
        exception: 'maximum-append-size-exceeded',
        'maximum-append-size': outcome.limit,
      });
    case 'event_too_large':
      return failure('INVALID_ARGUMENT', 'An event is too large.', {
        exception: 'maximum-append-event-size-exceeded',
      });
    case 'deleted':
      return streamDeleted(stream);
    case 'timeout':
      return failure('ABORTED', 'Operation timed out');
    default:
      return failure('UNAVAILABLE', 'Server Is Too Busy');
  }
}

function statusOf({ stream, expected }: Append, outcome: AppendResult) {
  switch (outcome.kind) {
    case 'conflict': {
      const setters = ['setExpectedStreamPosition', 'setCurrentStreamRevision'];
      const wrong = mismatch(new shared.WrongExpectedVersion(), {
        ...outcome,
        expected,
        Empty: WellKnownEmpty,
        setters,
      });
      return status('ALREADY_EXISTS', 'WrongExpectedVersion', wrong);
    }
    case 'too_large': {
      const details = new shared.MaximumAppendSizeExceeded().setMaxappendsize(outcome.limit);
      return status('INVALID_ARGUMENT', 'MaximumAppendSizeExceeded', details);
    }
    case 'event_too_large':
      return status(
        'INVALID_ARGUMENT',
        'BadRequest',
        new shared.BadRequest().setMessage('An event is too large.'),
      );
    case 'deleted':
      return status(
        'NOT_FOUND',
        'StreamDeleted',
        new shared.StreamDeleted().setStreamIdentifier(identifierOf(stream)),
      );
    case 'timeout':
      return status('DEADLINE_EXCEEDED', 'Timeout', new shared.Timeout());
    default:
      return status('OK', 'Empty', new WellKnownEmpty(), 'google.protobuf').setMessage(
        outcome.kind === 'busy' ? 'Server Is Busy' : 'Server Is Not Ready',
      );
  }
}

function status(code: string, name: string, message, inPackage = 'event_store.client') {
  const details = new Any();
  details.pack(message.serializeBinary(), `${inPackage}.${name}`);
  return new Status().setCode(grpc.status[code]).setMessage(name).setDetails(details);
}
