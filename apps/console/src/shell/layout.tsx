import { use, useEffect, useRef, type ComponentType, type ReactNode } from 'react';
import { storeKey, useAction } from '../api.ts';
import { ApprovalsPage, usePending } from '../approvals/approvals-page.tsx';
import { BudgetsPage } from '../budgets/budgets-page.tsx';
import { DefinitionsPage } from '../definitions/definitions-page.tsx';
import { HaltNotice, useHalts } from '../definitions/halts.tsx';
import { RefusedEditNotice } from '../definitions/refused-edit.tsx';
import { visible } from '../format.ts';
import { KeysPage } from '../keys/keys-page.tsx';
import { OverviewPage } from '../overview/overview-page.tsx';
import { PrivacyPage } from '../privacy/privacy-page.tsx';
import { RunsPage } from '../runs/runs-page.tsx';
import { ThreadPage } from '../threads/thread-page.tsx';
import { Heading } from '../ui/parts.tsx';
import { Failure } from '../ui/states.tsx';
import { segmentsOf } from './address.ts';
import { Link, useUrl } from './router.tsx';
import { CallerContext, useCan, type Scope } from './session.ts';
import { endSignIn } from './sign-in-steps.ts';

interface Section {
  readonly path: string;
  readonly title: string;
  readonly scope: Scope;
  readonly reach?: 'everywhere';
  /** It has no link of its own, and is shown as part of the section at this path. */
  readonly under?: string;
  /** How many parts of a path may follow its own. By default one, the id. */
  readonly parts?: number;
  readonly Page: ComponentType<{ id: string | undefined }>;
}

const SECTIONS: readonly Section[] = [
  { path: '', title: 'Overview', scope: 'introspection:read', Page: OverviewPage },
  { path: 'runs', title: 'Runs', scope: 'runs:read', Page: RunsPage },
  { path: 'threads', title: 'Conversation', scope: 'runs:read', under: 'runs', parts: 2, Page: ThreadPage },
  { path: 'approvals', title: 'Approvals', scope: 'approvals:decide', Page: ApprovalsPage },
  { path: 'definitions', title: 'Definitions', scope: 'introspection:read', Page: DefinitionsPage },
  { path: 'budgets', title: 'Budgets', scope: 'introspection:read', reach: 'everywhere', Page: BudgetsPage },
  { path: 'keys', title: 'Keys', scope: 'admin', reach: 'everywhere', Page: KeysPage },
  { path: 'privacy', title: 'Personal data', scope: 'admin', reach: 'everywhere', Page: PrivacyPage },
];

export function Layout({ disconnected }: { disconnected: boolean }): ReactNode {
  const can = useCan();
  const { pathname } = useUrl();
  const segments = segmentsOf(pathname);
  const [path = '', ...rest] = segments ?? [];
  const exists = segments && SECTIONS.some((it) => it.path === path && rest.length <= (it.parts ?? 1));
  const allowed = SECTIONS.filter(({ scope, reach }) => can(scope, reach));
  const at = (name: string): Section | undefined => allowed.find((candidate) => candidate.path === name);
  const wanted = path === '' ? (at('') ?? at('approvals') ?? allowed[0]) : at(path);
  const section = exists ? wanted : undefined;
  const halts = useHalts();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = section ? `${section.title} · Belay` : 'Belay';
    main.current?.focus({ preventScroll: true });
  }, [pathname, section]);
  return (
    <div className="layout">
      <header className="sidebar">
        <div className="brand">Belay</div>
        <nav aria-label="Pages">
          {allowed
            .filter(({ under }) => under === undefined)
            .map((item) => (
              <Link
                key={item.path}
                to={`/${item.path}`}
                aria-current={item.path === (section?.under ?? section?.path) && 'page'}
              >
                {item.title}
                {item.path === 'approvals' && <PendingCount />}
              </Link>
            ))}
        </nav>
        <Account />
      </header>
      <main ref={main} tabIndex={-1} className="stack">
        {disconnected && (
          <p role="alert" className="notice bad offline">
            Disconnected from Belay. What you see may be out of date. Trying again…
          </p>
        )}
        <RefusedEditNotice />
        {halts.map((halt) => (
          <HaltNotice key={halt.haltId} halt={halt} />
        ))}
        {section ? <section.Page key={pathname} id={rest[0]} /> : exists ? <Closed /> : <NotFound />}
      </main>
    </div>
  );
}

function Closed(): ReactNode {
  const { person } = use(CallerContext);
  return (
    <Heading
      title={person ? 'Your roles do not open this page' : 'Your key does not open this page'}
      about={`Ask an administrator for ${person ? 'another role' : 'a key with more scopes'}.`}
    />
  );
}

function NotFound(): ReactNode {
  const about = (
    <>
      Check the address <code>{location.pathname}</code>, or <Link to="/">go to the first page</Link>.
    </>
  );
  return <Heading title="There is no such page" about={about} />;
}

function Account(): ReactNode {
  const { name, person, roles = [] } = use(CallerContext);
  const signOut = useAction(async () => (person ? endSignIn() : storeKey(null)));
  return (
    <div className="account">
      <span className="muted clipped" title={visible([name, ...roles.map((role) => role.name)].join(', '))}>
        {visible(name)}
      </span>
      <button className="quiet" onClick={() => signOut.mutate()}>
        Sign out
      </button>
      <Failure error={signOut.error} />
    </div>
  );
}

function PendingCount(): ReactNode {
  const { data } = usePending(null);
  if (!data?.approvals.length) return null;
  return (
    <span className="count">
      {data.approvals.length}
      {data.nextCursor && '+'}
    </span>
  );
}
