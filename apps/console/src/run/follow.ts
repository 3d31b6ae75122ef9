import type { LiveText, RunEvent } from '@belay/contracts';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { useEffect, useState } from 'react';
import { send } from '../api.ts';
import { receive, type Progress } from './progress.ts';
import { endsRun } from './story.ts';

const RECONNECT_MS = 2000;
/** The server sends a comment every 5 seconds, so a connection that is silent this long is dead. */
const SILENCE_MS = 15_000;
/** Frames that arrive within this time are drawn together. */
const DRAW_MS = 50;

async function readStream(
  runId: string,
  after: number,
  signal: AbortSignal,
  onFrame: (frame: RunEvent | LiveText) => void,
): Promise<void> {
  const silent = new AbortController();
  let watchdog: number | undefined;
  function heard(): void {
    clearTimeout(watchdog);
    watchdog = window.setTimeout(() => silent.abort(), SILENCE_MS);
  }
  heard();
  try {
    const { body } = await send(`/agent-runs/${runId}/events`, {
      signal: AbortSignal.any([signal, silent.signal]),
      headers: { 'last-event-id': String(after) },
    });
    const reader = body
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream({ onComment: heard }))
      .getReader();
    for (let next = await reader?.read(); next?.value; next = await reader?.read()) {
      heard();
      onFrame(JSON.parse(next.value.data));
    }
  } finally {
    clearTimeout(watchdog);
  }
}

/** The events that were read, and those that follow them, over as many connections as that takes. */
export function useProgress(runId: string, known: readonly RunEvent[]): Progress {
  const [followed, setFollowed] = useState<Progress>({ events: known });
  useEffect(() => {
    const left = new AbortController();
    let progress: Progress = { events: known };
    let drawing: number | undefined;
    function onFrame(frame: RunEvent | LiveText): void {
      progress = receive(progress, frame);
      drawing ??= window.setTimeout(() => {
        drawing = undefined;
        setFollowed(progress);
      }, DRAW_MS);
    }
    async function follow(): Promise<void> {
      while (!left.signal.aborted && !progress.events.some(endsRun)) {
        // The layout reports an outage or a revoked key.
        await readStream(runId, progress.events.length - 1, left.signal, onFrame).catch(() => undefined);
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
    void follow();
    return () => {
      left.abort();
      clearTimeout(drawing);
    };
  }, [runId, known]);
  return followed.events.length >= known.length ? followed : { events: known };
}
