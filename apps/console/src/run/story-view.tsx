import type { LiveText } from '@belay/contracts';
import { useEffect, type ReactNode } from 'react';
import { asJson, visible, words } from '../format.ts';
import { hasReturned, showAnchor } from '../shell/place.ts';
import { Link, useUrl } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Arguments, Badge, Code, Fold, Prose, STATUS_TONES, type Tone } from '../ui/parts.tsx';
import { Attachments } from './attachments.tsx';
import { describeAwaited } from './awaited.ts';
import { Excerpts } from './excerpts.tsx';
import type { Note } from './notes.ts';
import { Sources } from './sources.tsx';
import { StepView } from './step-view.tsx';
import { stepsOf, type Call, type End, type Entry, type Story } from './story.ts';

const VERDICT_TONES = { allowed: 'good', review: 'warn', denied: 'bad' } as const;
const PREVIEW_LENGTH = 160;

interface Props {
  readonly story: Story;
  readonly live: LiveText | undefined;
  /** Undefined where the reader may not fork this run. */
  readonly onFork: ((step: number) => void) | undefined;
}

export function StoryView({ story, live, onFork }: Props): ReactNode {
  const { intent, entries, ended, status, started } = story;
  const wanted = useUrl().searchParams.get('step');
  const pointed = stepsOf(story).get(Number(wanted));
  const anchor = pointed && idOf(pointed);
  useEffect(() => {
    if (anchor && !hasReturned()) showAnchor(anchor);
  }, [anchor]);
  return (
    <>
      {wanted && !pointed && (
        <p role="status" className="notice warn">
          This run has no step {visible(wanted)}
          {ended ? '.' : ' yet.'}
        </p>
      )}
      <ol className="story">
        {intent && (
          <Beat id="intent" tone="accent">
            <h2>{started?.resultOf ? 'Result of a pending call' : 'Intent'}</h2>
            {started?.resultOf && (
              <Link to={`/runs/${started.resultOf.runId}`}>Open the run that made the call</Link>
            )}
            <Prose text={intent.intent} />
            {Object.keys(intent.input).length > 0 && <Arguments args={intent.input} />}
            <Attachments event={intent} />
            <Excerpts event={intent} />
          </Beat>
        )}
        {entries.map((entry) => (
          <Beat key={idOf(entry)} id={idOf(entry)} tone={toneOf(entry)} current={entry === pointed}>
            {entry.kind === 'step' && <StepView step={entry} onFork={onFork} />}
            {entry.kind === 'call' && <CallCard call={entry} />}
            {entry.kind === 'note' && <NoteLine note={entry} />}
            {entry.kind === 'end' && <Outcome end={entry} isOver={story.isOver} />}
          </Beat>
        ))}
        {!ended && (
          <Beat id="now" tone={STATUS_TONES[status]}>
            <h2>{status === 'waiting' ? visible(describeAwaited(story)) : 'Working…'}</h2>
            {live && <Prose text={live.text} />}
          </Beat>
        )}
      </ol>
    </>
  );
}

function idOf(entry: Entry): string {
  return `event-${entry.event.seq}${entry.kind === 'call' ? `-${entry.callId}` : ''}`;
}

function toneOf(entry: Entry): Tone {
  if (entry.kind === 'note') return entry.tone ?? 'plain';
  if (entry.kind === 'end') return STATUS_TONES[entry.event.status];
  if (entry.kind === 'step') return entry.event.type === 'reasoning' ? 'accent' : 'bad';
  if (entry.result) return entry.result.ok ? 'good' : 'bad';
  return entry.approval ? 'warn' : 'plain';
}

interface BeatProps {
  readonly id: string;
  readonly tone: Tone;
  /** The URL points to it. */
  readonly current?: boolean;
  readonly children: ReactNode;
}

function Beat({ id, tone, current, children }: BeatProps): ReactNode {
  return (
    <li id={id} data-anchor className={`beat ${tone}`} aria-current={current ? 'step' : undefined}>
      {children}
    </li>
  );
}

function Outcome({ end: { event }, isOver }: { end: End; isOver: true | undefined }): ReactNode {
  return (
    <>
      <h2>
        Outcome: {words(event.status).toLowerCase()}
        {event.fault && `, a fault of the ${event.fault}`}
      </h2>
      <Prose text={event.outcome} />
      {event.unmet.length > 0 && <Prose text={`Unmet: ${event.unmet.join(', ')}`} />}
      {event.unknown.map(({ callId, tool }) => (
        <Prose key={callId} text={`${tool} may or may not have acted.`} />
      ))}
      {!isOver && <Prose text="A call of this run is still pending." />}
      {event.output !== null && <Code value={event.output} />}
      <Excerpts event={event} />
    </>
  );
}

function NoteLine({ note: { text, detail, runId, event } }: { note: Note }): ReactNode {
  if (detail === undefined)
    return (
      <p className="prose">
        {visible(text)} {runId && <Link to={`/runs/${runId}`}>Open that run</Link>}
      </p>
    );
  return (
    <Fold id={`${event.seq} note`} summary={<span className="prose">{visible(text)}</span>}>
      <Code value={detail} />
      <Excerpts event={event} />
    </Fold>
  );
}

function CallCard({
  call: { tool, args, verdict, result, called, approval, notes, continued },
}: {
  call: Call;
}): ReactNode {
  const mayDecide = useCan()('approvals:decide');
  return (
    <div className="card call">
      <div className="row">
        <h3>
          <code>{visible(tool)}</code>
        </h3>
        {continued && <small>continued</small>}
        {verdict && <Badge tone={VERDICT_TONES[verdict.result]}>{words(verdict.result)}</Badge>}
        {verdict && <small>{visible(verdict.reason)}</small>}
        {verdict?.policy && <Badge tone="plain">Policy {visible(verdict.policy)}</Badge>}
      </div>
      {Object.keys(args).length > 0 && <Arguments args={args} />}
      <Excerpts event={called} />
      <Sources sources={verdict?.sources} />
      {verdict?.rule && (
        <Fold
          id={`${verdict.seq} rule`}
          summary={
            <>
              Rule <code>{visible(verdict.rule)}</code>
            </>
          }
        >
          <Code value={verdict.saw ?? {}} />
        </Fold>
      )}
      {notes.map((note) => (
        <NoteLine key={note.event.seq} note={note} />
      ))}
      {called?.childRunId && <Link to={`/runs/${called.childRunId}`}>Open the child run</Link>}
      {approval && mayDecide && <Link to={`/approvals/${approval.approvalId}`}>Decide this call</Link>}
      {result?.ok && (
        <Fold
          id={`${result.seq} result`}
          summary={
            <>
              Result <code className="clipped">{asJson(result.result, 0).slice(0, PREVIEW_LENGTH)}</code>
            </>
          }
        >
          <Code value={result.result} />
        </Fold>
      )}
      {result?.shown !== undefined && !result.refs?.shown && (
        <Fold id={`${result.seq} shown`} summary="What the model read">
          <Code value={result.shown} />
        </Fold>
      )}
      {result?.ok === false && (
        <p className="prose error">
          {words(result.cause ?? 'failed')}: {visible(result.error ?? '')}
        </p>
      )}
      <Attachments event={result} />
      <Excerpts event={result} />
    </div>
  );
}
