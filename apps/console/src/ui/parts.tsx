import type { JsonObject, OpenWait, RunStatus, WaitingFor } from '@belay/contracts';
import { useState, type ReactNode } from 'react';
import { asJson, awaited, moment, visible, words } from '../format.ts';
import { isOpen, noteOpen } from '../shell/place.ts';
import { changed, Link, useUrl } from '../shell/router.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'accent' | 'other' | 'plain';

export const STATUS_TONES: Readonly<Record<RunStatus, Tone>> = {
  completed: 'good',
  handed_off: 'other',
  running: 'accent',
  waiting: 'warn',
  stopped: 'bad',
  failed: 'bad',
  cancelled: 'plain',
};

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

interface StatusProps {
  readonly status: RunStatus;
  readonly waitingFor?: WaitingFor | null | undefined;
  readonly waits?: readonly OpenWait[] | undefined;
}

export function Status({ status, waitingFor = null, waits }: StatusProps): ReactNode {
  const text = status === 'waiting' ? `Waiting ${awaited(waitingFor, waits)}`.trim() : words(status);
  return <Badge tone={STATUS_TONES[status]}>{text}</Badge>;
}

export function When({ at }: { at: string }): ReactNode {
  return (
    <time dateTime={at} title={at}>
      {moment(at)}
    </time>
  );
}

export function Heading({
  title,
  about,
  children,
}: {
  title: string;
  about?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <header className="heading">
      <div>
        <h1>{visible(title)}</h1>
        <div className="muted">{about}</div>
      </div>
      <div className="row">{children}</div>
    </header>
  );
}

export function Prose({ text }: { text: string }): ReactNode {
  return text.trim() !== '' && <p className="prose">{visible(text)}</p>;
}

export function Code({ value }: { value: unknown }): ReactNode {
  return <pre>{typeof value === 'string' ? visible(value) : asJson(value)}</pre>;
}

/** Whole, and as JSON, so that `"5"` differs from `5`. */
export function Arguments({ args }: { args: JsonObject }): ReactNode {
  const entries = Object.entries(args);
  if (entries.length === 0) return <p className="muted">No arguments</p>;
  return (
    <dl className="arguments">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{asJson(name).slice(1, -1)}</dt>
          <dd>{asJson(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

interface FoldProps {
  /** With a name that is unique in its page, it stays open across a reload or Back. */
  readonly id?: string;
  readonly summary: ReactNode;
  readonly children: ReactNode;
}

/** Its content is rendered, and so fetched, only while it is open. */
export function Fold({ id, summary, children }: FoldProps): ReactNode {
  const [open, setOpen] = useState(() => id !== undefined && isOpen(id));
  function toggle(isNowOpen: boolean): void {
    setOpen(isNowOpen);
    if (id !== undefined) noteOpen(id, isNowOpen);
  }
  return (
    <details open={open} onToggle={({ currentTarget }) => toggle(currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}

/** A column whose name starts with `#` holds numbers. Those from `narrow` on are hidden on a phone. */
export function Table({
  columns,
  narrow = 3,
  children,
}: {
  columns: string[];
  narrow?: 2 | 3;
  children: ReactNode;
}): ReactNode {
  return (
    <div className="card scrolls">
      <table className={`keeps-${narrow}`}>
        <thead>
          <tr>
            {columns.map((name) => (
              <th key={name} className={name.startsWith('#') ? 'number' : undefined}>
                {name.replace('#', '')}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Pager({ next }: { next: string | null }): ReactNode {
  const paged = useUrl().searchParams.has('cursor');
  return (
    (paged || next) && (
      <nav aria-label="Paging" className="row end">
        {paged && (
          <Link className="button" to={changed({ cursor: null })}>
            First page
          </Link>
        )}
        {next && (
          <Link className="button" to={changed({ cursor: next })}>
            Next page
          </Link>
        )}
      </nav>
    )
  );
}

/** The first tab is the one without a `view` parameter. */
export function Tabs({ tabs }: { tabs: Record<string, ReactNode> }): ReactNode {
  const names = Object.keys(tabs);
  const wanted = useUrl().searchParams.get('view');
  const current = names.find((name) => name === wanted) ?? names[0] ?? '';
  return (
    <div className="stack">
      <nav aria-label="Views" className="tabs">
        {names.map((name, index) => (
          <Link
            key={name}
            to={changed({ view: index === 0 ? null : name })}
            aria-current={name === current && 'page'}
          >
            {words(name)}
          </Link>
        ))}
      </nav>
      {tabs[current]}
    </div>
  );
}

export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
