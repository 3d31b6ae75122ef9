import type { OpenWait, RunEvent } from '@belay/contracts';
import type { ReactNode } from 'react';
import { visible } from '../format.ts';

export function describeWait({ event, key = '', until }: OpenWait): string {
  const awaited = event === undefined ? '' : ` for ${event} with the key ${key},`;
  return `Waiting${awaited} until ${new Date(until).toLocaleString()}`;
}

/** From the events, which the page follows live. A wait that is cut short ends with its call's result. */
export function WaitNotices({ events }: { events: readonly RunEvent[] }): ReactNode {
  const answered = new Set(events.flatMap((it) => (it.type === 'tool_result' ? it.callId : [])));
  return events.map(
    (it) =>
      it.type === 'wait_started' &&
      !answered.has(it.callId) && (
        <p key={it.callId} role="status" className="notice">
          {visible(describeWait(it))}
        </p>
      ),
  );
}
