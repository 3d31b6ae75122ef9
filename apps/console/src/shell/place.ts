// Where the reader was on a page, and what they had open, kept for a reload or Back. The browser cannot restore the
// scroll itself, because a page's content arrives after it has given up.
import { newId } from '../api.ts';

const STORED = 'belay.places';
const MOST_KEPT = 200;

/** `anchor` is the id of an element that lay `offset` below the top. It outranks `y`, as rows out of sight have no true height. */
interface Place {
  readonly y?: number;
  readonly anchor?: string;
  readonly offset?: number;
}

function load(): [Map<string, Place>, Set<string>] {
  try {
    const stored: { places: [string, Place][]; folds: string[] } = JSON.parse(
      sessionStorage.getItem(STORED) ?? '',
    );
    return [new Map(stored.places), new Set(stored.folds)];
  } catch {
    return [new Map(), new Set()];
  }
}

/** Places by entry of the history, and open folds by page. */
const [places, folds] = load();

function trim(kept: Map<string, Place> | Set<string>): void {
  const [oldest] = kept.keys();
  if (kept.size > MOST_KEPT && oldest !== undefined) kept.delete(oldest);
}

export function isOpen(fold: string): boolean {
  return folds.has(`${location.pathname} ${fold}`);
}

export function noteOpen(fold: string, open: boolean): void {
  folds[open ? 'add' : 'delete'](`${location.pathname} ${fold}`);
  trim(folds);
}

/** The place to stay at while the page grows, until the reader moves; and how things stood when it was last taken. */
let held: { readonly place: Place; y: number; height: number } | undefined;

const growth = new ResizeObserver(() => {
  if (held === undefined) return;
  const { y = scrollY, anchor = '', offset = 0 } = held.place;
  const top = document.getElementById(anchor)?.getBoundingClientRect().top;
  scrollTo(0, top === undefined ? y : scrollY + top - offset);
  [held.y, held.height] = [scrollY, document.body.scrollHeight];
});

function hold(place: Place): void {
  held = { place, y: Number.NaN, height: Number.NaN };
  // To observe anew is to be called before the next paint.
  growth.disconnect();
  growth.observe(document.body);
}

function letGo(): void {
  held = undefined;
}

function here(): Place {
  const anchors = scrollY === 0 ? [] : [...document.querySelectorAll('[data-anchor]')];
  const first = anchors.find((element) => element.getBoundingClientRect().bottom > 0);
  return { y: scrollY, ...(first && { anchor: first.id, offset: first.getBoundingClientRect().top }) };
}

function currentEntry(): { id: string; page: string } {
  const id: unknown = history.state;
  if (typeof id !== 'string') history.replaceState(newId(), '');
  const cursor = new URLSearchParams(location.search).get('cursor');
  return { id: String(history.state), page: `${location.pathname} ${cursor}` };
}

let entry = currentEntry();

function leave(): void {
  places.delete(entry.id);
  places.set(entry.id, held?.place ?? here());
  trim(places);
}

/** The reader has come back to this entry of the history, so its scroll is theirs. */
export function hasReturned(): boolean {
  return places.has(entry.id);
}

/** Brings an element to the top, and keeps it there while what is above it loads. */
export function showAnchor(anchor: string): void {
  hold({ anchor, offset: 12 });
}

export function showEnd(): void {
  letGo();
  scrollTo(0, document.documentElement.scrollHeight);
}

/** Call it before anything is drawn, so that it hears of each move while the old page is still there. */
export function keepPlaces(): void {
  history.scrollRestoration = 'manual';
  const returned = places.get(entry.id);
  if (returned) hold(returned);
  addEventListener('popstate', () => {
    const [left, next] = [entry, currentEntry()];
    if (next.id !== left.id) leave();
    entry = next;
    letGo();
    const place = next.id === left.id ? undefined : places.get(next.id);
    if (place) hold(place);
    else if (next.page !== left.page) scrollTo(0, 0);
  });
  addEventListener('pagehide', () => {
    leave();
    sessionStorage.setItem(STORED, JSON.stringify({ places: [...places], folds: [...folds] }));
  });
  for (const move of ['wheel', 'pointerdown', 'keydown']) addEventListener(move, letGo, { passive: true });
  // A scroll that no change of height explains is the reader's: by the scroll bar, say, or a search in the page.
  addEventListener('scroll', () => {
    if (held?.height === document.body.scrollHeight && held.y !== scrollY) letGo();
  });
}
