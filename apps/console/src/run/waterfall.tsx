import type { RunEvent } from '@belay/contracts';
import type { ReactNode } from 'react';
import { duration, visible } from '../format.ts';
import { useNow } from '../ui/now.ts';
import { axisOf, spansOf } from './spans.ts';

const TONES = { model: 'accent', failure: 'bad', tool: 'good', wait: 'warn' } as const;
const THINNEST = 0.015;

export function Waterfall({ events }: { events: readonly RunEvent[] }): ReactNode {
  const { spans, total } = spansOf(events, useNow());
  const { place, shortened } = axisOf(events, total);
  return (
    <section className="card padded stack tight">
      <div className="row between">
        <h2>Time</h2>
        <small>{duration(total)} in all</small>
      </div>
      <ol className="waterfall" tabIndex={0} aria-label="Waterfall of time">
        {spans.map(({ kind, label, from, to }, index) => (
          <li key={index} className={TONES[kind]}>
            <span className="clipped" title={visible(label)}>
              {visible(label)}
            </span>
            <svg aria-hidden="true">
              <rect
                x={`${100 * Math.min(place(from), 1 - THINNEST)}%`}
                width={`${100 * Math.max(place(to) - place(from), THINNEST)}%`}
                height="100%"
                rx="2"
              />
            </svg>
            <small className="number">{duration(to - from)}</small>
          </li>
        ))}
      </ol>
      <div className="legend">
        <span className="accent">Model</span>
        {spans.some(({ kind }) => kind === 'failure') && <span className="bad">Failed model call</span>}
        <span className="good">Tool</span>
        <span className="warn">Waiting{shortened && ' (drawn shorter)'}</span>
      </div>
    </section>
  );
}
