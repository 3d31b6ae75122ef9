import type { LiveText, RunEvent } from '@belay/contracts';
import type { ReactNode } from 'react';
import { useApi } from '../api.ts';
import { asJson, duration, plural, usd, visible, withoutBase64, words } from '../format.ts';
import { Link } from '../shell/router.tsx';
import { useCan } from '../shell/session.ts';
import { Arguments, Badge, Code, Fold, Prose, STATUS_TONES, type Tone } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';
import { Attachments } from './attachments.tsx';
import type { Note } from './notes.ts';
import { Sources } from './sources.tsx';
import type { Call, Entry, Step, Story } from './story.ts';

const VERDICT_TONES = { allowed: 'good', review: 'warn', denied: 'bad' } as const;
const PREVIEW_LENGTH = 160;

export function StoryView({
  story: { intent, entries, ended, status, started, isOver },
  live,
}: {
  story: Story;
  live: LiveText | undefined;
}): ReactNode {
  return (
    <ol className="story">
      {intent && (
        <Beat tone="accent">
          <h3>{started?.resultOf ? 'Result of a pending call' : 'Intent'}</h3>
          {started?.resultOf && (
            <Link to={`/runs/${started.resultOf.runId}`}>Open the run that made the call</Link>
          )}
          <Prose text={intent.intent} />
          {Object.keys(intent.input).length > 0 && <Arguments args={intent.input} />}
          <Attachments event={intent} />
          <Excerpts event={intent} />
        </Beat>
      )}
      <Entries entries={entries} />
      {!ended && (
        <Beat tone={STATUS_TONES[status]}>
          <h3 className="loading">{status === 'waiting' ? 'Waiting…' : 'Working…'}</h3>
          {live && <Prose text={live.text} />}
        </Beat>
      )}
      {ended && (
        <Beat tone={STATUS_TONES[status]}>
          <h3>
            Outcome: {words(status).toLowerCase()}
            {ended.fault && `, a fault of the ${ended.fault}`}
          </h3>
          <Prose text={ended.outcome} />
          {ended.unmet.length > 0 && <Prose text={`Unmet: ${ended.unmet.join(', ')}`} />}
          {ended.unknown.map(({ callId, tool }) => (
            <Prose key={callId} text={`${tool} may or may not have acted.`} />
          ))}
          {!isOver && <Prose text="A call of this run is still pending." />}
          {ended.output !== null && <Code value={ended.output} />}
          <Excerpts event={ended} />
        </Beat>
      )}
    </ol>
  );
}

function Entries({ entries }: { entries: readonly Entry[] }): ReactNode {
  return entries.map((entry) => {
    if (entry.kind === 'call') return <CallBeat key={entry.callId} call={entry} />;
    if (entry.kind === 'step') return <StepBeat key={entry.event.seq} step={entry} />;
    return (
      <Beat key={entry.event.seq} tone={entry.tone ?? 'plain'}>
        <NoteLine note={entry} />
      </Beat>
    );
  });
}

function Beat({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return <li className={`beat ${tone}`}>{children}</li>;
}

function Fetched({ path }: { path: string }): ReactNode {
  return <Loaded query={useApi(path)}>{(value) => <Code value={value} />}</Loaded>;
}

function ExactPrompt({ path }: { path: string }): ReactNode {
  return <Loaded query={useApi(path)}>{(value) => <Code value={withoutBase64(value)} />}</Loaded>;
}

/** The fields that were too large for an event. */
export function Excerpts({ event }: { event: RunEvent | undefined }): ReactNode {
  return Object.entries(event?.refs ?? {}).map(([field, { hash, bytes }]) => (
    <Fold key={field} summary={`Shortened here. Show the whole ${field} (${plural(bytes, 'byte')})`}>
      <Fetched path={`/agent-runs/${event?.runId}/content/${hash}`} />
    </Fold>
  ));
}

function StepBeat({ step: { event, model, cost } }: { step: Step }): ReactNode {
  // Without text or calls, a summary is the start of the reasoning.
  const thinking = event.thinking ?? (event.text === '' && event.calls.length === 0 && event.summary);
  const facts = [
    visible(model),
    duration(event.durationMs),
    cost && plural(cost.tokens, 'token'),
    typeof cost?.usd === 'number' && usd(cost.usd),
  ];
  return (
    <Beat tone="accent">
      <div className="row">
        <h3>Step {event.step}</h3>
        <small>{facts.filter(Boolean).join(' · ')}</small>
      </div>
      {thinking && (
        <Fold summary="Reasoning">
          <Prose text={thinking} />
        </Fold>
      )}
      <Prose text={event.text} />
      {event.calls.map(
        ({ callId, tool, originalArgs }) =>
          originalArgs !== undefined && (
            <Fold key={callId} summary={`Arguments of ${visible(tool)} before they were mended`}>
              <Code value={originalArgs} />
            </Fold>
          ),
      )}
      <Excerpts event={event} />
      <Fold summary="Exact prompt">
        <ExactPrompt path={`/agent-runs/${event.runId}/prompts/${event.step}`} />
      </Fold>
    </Beat>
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
    <Fold summary={<span className="prose">{visible(text)}</span>}>
      <Code value={detail} />
      <Excerpts event={event} />
    </Fold>
  );
}

function CallBeat({
  call: { tool, args, verdict, result, called, approvalId, notes },
}: {
  call: Call;
}): ReactNode {
  const mayDecide = useCan()('approvals:decide');
  const tone = result ? (result.ok ? 'good' : 'bad') : approvalId ? 'warn' : 'plain';
  return (
    <Beat tone={tone}>
      <div className="card call">
        <div className="row">
          <h3>
            <code>{visible(tool)}</code>
          </h3>
          {verdict && <Badge tone={VERDICT_TONES[verdict.result]}>{words(verdict.result)}</Badge>}
          {verdict && <small>{visible(verdict.reason)}</small>}
          {verdict?.policy && <Badge tone="plain">Policy {visible(verdict.policy)}</Badge>}
        </div>
        {Object.keys(args).length > 0 && <Arguments args={args} />}
        <Excerpts event={called} />
        <Sources sources={verdict?.sources} />
        {verdict?.rule && (
          <Fold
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
        {approvalId && mayDecide && <Link to={`/approvals/${approvalId}`}>Decide this call</Link>}
        {result?.ok && (
          <Fold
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
          <Fold summary="What the model read">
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
    </Beat>
  );
}
