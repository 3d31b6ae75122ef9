// What a definitions folder may change by itself, at a start or an edit. `belay publish` may change anything
// that no rollback took away.
import {
  hashOf,
  type AlertSpec,
  type BudgetSpec,
  type Bundle,
  type Definition,
  type Role,
  type ToolGrant,
} from '@belay/contracts';

export interface Settings {
  readonly budgets: readonly BudgetSpec[];
  readonly alerts: readonly AlertSpec[];
  /** Absent when there are none. */
  readonly roles?: readonly Role[] | undefined;
}

/** The hash of each part that is published on its own, by its label: an agent, a budget, a role, or the alerts. */
export type PartHashes = Readonly<Record<string, string>>;

export interface FolderPast {
  /** What this very folder held when it was last published. Undefined for any other folder, a copy included. */
  readonly before: PartHashes | undefined;
  /** Whether a running server saw the folder change from `before`. */
  readonly watched: boolean;
}

/** A hash is undefined where the part is absent. */
interface Change {
  readonly part: string;
  readonly live: string | undefined;
  readonly wanted: string | undefined;
  /** Whether `wanted` is content that was never published. */
  readonly isNew: boolean;
}

const AGENT = 'agent ';
export const agentPart = (name: string): string => AGENT + name;
const budgetPart = (name: string): string => `budget ${name}`;
const rolePart = (name: string): string => `role ${name}`;
const ALERTS_PART = 'alerts';
const OWN_PIECE = 'own';

export function partHashes({
  definitions = [],
  budgets,
  alerts,
  roles = [],
}: Settings & Partial<Pick<Bundle, 'definitions'>>): PartHashes {
  return Object.fromEntries([
    ...definitions.map((definition) => [agentPart(definition.name), hashOf(definition)]),
    ...budgets.map((budget) => [budgetPart(budget.name), hashOf(budget)]),
    ...roles.map((role) => [rolePart(role.name), hashOf(role)]),
    ...(alerts.length > 0 ? [[ALERTS_PART, hashOf(alerts)]] : []),
  ]);
}

/**
 * A folder may go back to old content, or remove a part, only through an edit of this same folder. If no server saw the
 * edit, it counts only if it began from what is live, since it may be an old deployment that reached this replica late.
 */
export function folderMayChange(
  { before, watched }: FolderPast,
  { part, live, wanted, isNew }: Change,
): boolean {
  if (isNew) return true;
  if (before === undefined || before[part] === wanted) return false;
  return watched || before[part] === live;
}

/**
 * Whether `wanted` holds old content that the folder may not bring back. An agent is pinned together with what it
 * reaches, so an edit to one of those makes a stale agent look new, and the other way round.
 */
export function holdsStaleContent(
  wanted: Definition,
  live: Definition | undefined,
  versions: readonly Definition[],
  { before, watched }: FolderPast,
  /** Whether the version at this index was rolled back, or was a candidate that nobody promoted. */
  isOut: (index: number) => boolean = () => false,
): boolean {
  const [published, livePieces] = [versions.map(piecesOf), live && piecesOf(live)];
  const whole = before?.[agentPart(wanted.name)];
  // A folder that lacked the agent held none of its pieces, which is not the same as having no known past.
  const held =
    whole === undefined ? before && {} : published[versions.findIndex((it) => hashOf(it) === whole)];
  const folder = { before: held, watched };
  return Object.entries(piecesOf(wanted)).some(([part, hash]) => {
    const liveHash = livePieces?.[part];
    // A piece that the live version lacks comes in only because another piece has changed.
    if (liveHash === hash || (liveHash === undefined && part !== OWN_PIECE)) return false;
    const holders = published.flatMap((pieces, index) => (pieces[part] === hash ? index : []));
    const isNew = holders.length === 0;
    if (!isNew && holders.every(isOut)) return true;
    return !folderMayChange(folder, { part, live: liveHash, wanted: hash, isNew });
  });
}

/**
 * Whether `wanted` differs from `base` wherever `changed` does, and in the same way. The whole's hash would not tell,
 * since an edit to a shared tool changes that of every agent which has the tool.
 */
export function repeatsChange(wanted: Definition, base: Definition, changed: Definition): boolean {
  const [pieces, after] = [piecesOf(wanted), piecesOf(changed)];
  return differingParts(piecesOf(base), after).every((part) => pieces[part] === after[part]);
}

/** The agent's own file, and each thing that it takes from another. */
function piecesOf(definition: Definition): PartHashes {
  const {
    models,
    tools,
    budgets,
    skills = [],
    context = [],
    timezone,
    policies = [],
    grants,
    ...own
  } = definition;
  const files = context.filter((source) => source.kind === 'file');
  const sources = context.map((source) => (source.kind === 'file' ? { ...source, text: '' } : source));
  return Object.fromEntries([
    [
      OWN_PIECE,
      hashOf({
        ...own,
        grants: grants.map(ownPartOf),
        sources,
        skills: namesOf(skills),
        policies: namesOf(policies),
      }),
    ],
    ['timezone', timezone],
    ...files.map(({ file, text }) => [`file ${file}`, text]),
    ...Object.entries({ models, tools, budgets, skills, policies }).flatMap(([kind, pieces]) =>
      pieces.map((piece) => [`${kind} ${piece.name}`, hashOf(piece)]),
    ),
  ]);
}

function namesOf(pieces: readonly { name: string }[]): string[] {
  return pieces.map(({ name }) => name);
}

/** A grant without what policies add to it. */
function ownPartOf({ boundBy = {}, bind, lookup, rules, spend, grounded = [], ...rest }: ToolGrant): object {
  return {
    ...rest,
    bind: Object.fromEntries(Object.entries(bind).filter(([name]) => !Object.hasOwn(boundBy, name))),
    lists: [lookup, rules, spend, grounded].map((parts) =>
      parts.filter(({ policy }) => policy === undefined),
    ),
  };
}

/** The live settings, with those parts of the folder's that it may change. */
export function mergeSettings(
  live: Settings,
  wanted: Settings,
  everPublished: ReadonlySet<string>,
  folder: FolderPast,
): Settings {
  const [liveHashes, wantedHashes] = [partHashes(live), partHashes(wanted)];
  const sourceOf = (part: string): Settings => {
    const hash = wantedHashes[part];
    const isNew = hash !== undefined && !everPublished.has(hash);
    return folderMayChange(folder, { part, live: liveHashes[part], wanted: hash, isNew }) ? wanted : live;
  };
  const merged = <Item extends { name: string }>(
    itemsOf: (settings: Settings) => readonly Item[],
    partOf: (name: string) => string,
  ): Item[] =>
    [...new Set([live, wanted].flatMap(itemsOf).map(({ name }) => name))]
      .toSorted()
      .flatMap((name) => itemsOf(sourceOf(partOf(name))).filter((item) => item.name === name));
  return {
    budgets: merged(({ budgets }) => budgets, budgetPart),
    roles: merged(({ roles = [] }) => roles, rolePart),
    alerts: sourceOf(ALERTS_PART).alerts,
  };
}

export function agentsIn(hashes: PartHashes): string[] {
  return Object.keys(hashes).flatMap((part) => (part.startsWith(AGENT) ? [part.slice(AGENT.length)] : []));
}

export function differingParts(a: PartHashes, b: PartHashes): string[] {
  return Object.keys({ ...a, ...b }).filter((part) => a[part] !== b[part]);
}
