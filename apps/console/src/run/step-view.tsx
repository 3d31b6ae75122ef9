import type { ReactNode } from 'react';
import { useApi, withQuery } from '../api.ts';
import { duration, plural, usd, visible, withoutBase64 } from '../format.ts';
import { changed, Link } from '../shell/router.tsx';
import { Code, Fold, Prose } from '../ui/parts.tsx';
import { Loaded } from '../ui/states.tsx';
import { Excerpts } from './excerpts.tsx';
import type { Step } from './story.ts';

type Of<Type> = Extract<Step['event'], { type: Type }>;

/** One call of the model, answered or failed. */
export function StepView({
  step: { event, model, cost },
  onFork,
}: {
  step: Step;
  onFork: ((step: number) => void) | undefined;
}): ReactNode {
  const failed = event.type === 'model_failed' ? event : undefined;
  const facts = [
    visible(model),
    event.durationMs !== undefined && duration(event.durationMs),
    cost && plural(cost.tokens, 'token'),
    typeof cost?.usd === 'number' && usd(cost.usd),
  ];
  const prompt = withQuery(`/agent-runs/${event.runId}/prompts/${event.step}`, { attempt: failed?.attempt });
  return (
    <>
      <div className="row">
        <h2>
          <Link to={changed({ step: String(event.step) })}>Step {event.step}</Link>
          {failed && `, attempt ${failed.attempt}`}
        </h2>
        <small>{facts.filter(Boolean).join(' · ')}</small>
        {onFork && (
          <button className="quiet last" onClick={() => onFork(event.step)}>
            Fork from here
          </button>
        )}
      </div>
      {event.type === 'reasoning' ? <Reply event={event} /> : <Failure event={event} />}
      {(!failed || failed.promptHash) && (
        <Fold id={`${event.seq} prompt`} summary="Exact prompt">
          <ExactPrompt path={prompt} />
        </Fold>
      )}
    </>
  );
}

function Reply({ event }: { event: Of<'reasoning'> }): ReactNode {
  // Without text or calls, a summary is the start of the reasoning.
  const thinking = event.thinking ?? (event.text === '' && event.calls.length === 0 && event.summary);
  return (
    <>
      {thinking && (
        <Fold id={`${event.seq} reasoning`} summary="Reasoning">
          <Prose text={thinking} />
        </Fold>
      )}
      <Prose text={event.text} />
      {event.calls.map(
        ({ callId, tool, originalArgs }) =>
          originalArgs !== undefined && (
            <Fold
              key={callId}
              id={`${callId} mended`}
              summary={`Arguments of ${visible(tool)} before they were mended`}
            >
              <Code value={originalArgs} />
            </Fold>
          ),
      )}
      <Excerpts event={event} />
    </>
  );
}

function Failure({ event: { error, at, retryAt, gaveUp } }: { event: Of<'model_failed'> }): ReactNode {
  const sequel = [
    gaveUp !== undefined && `Another model takes over from ${visible(gaveUp)}.`,
    retryAt && `The next attempt is due ${duration(Date.parse(retryAt) - Date.parse(at))} later.`,
  ].filter(Boolean);
  return (
    <>
      <p className="prose error">Failed: {visible(error)}</p>
      {sequel.length > 0 && <small>{sequel.join(' ')}</small>}
    </>
  );
}

function ExactPrompt({ path }: { path: string }): ReactNode {
  return <Loaded query={useApi(path)}>{(value) => <Code value={withoutBase64(value)} />}</Loaded>;
}
