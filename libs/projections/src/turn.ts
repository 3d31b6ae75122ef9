import type { FeedPage } from '@belay/store';
import type { ProjectionStoppedError } from './parsed-page.ts';
import type { Copy } from './copies.ts';
import { isRemote, type AnyProjection } from './custom.ts';

/** How a copy stood after a page. `remaining` is undefined where the store cannot count. */
export type Reach = Pick<FeedPage, 'atEnd' | 'remaining'>;

/** The reading of one page, on behalf of every copy that stands at its start. */
export interface Turn {
  /** Its place among all turns, once it has begun to read. */
  number?: number;
  /** Copies that someone waits for. A copy that has stopped is tried again only then. */
  readonly wanted: Set<number>;
  /** Has no entry for a copy that another process moved first. */
  readonly results: Promise<Map<number, Reach | ProjectionStoppedError>>;
}

/** Copies with the same key share a turn. A user's takes its own, so that nothing waits for its code. */
export function turnKeyOf({ id, position }: Copy, projection: AnyProjection | undefined): string {
  return JSON.stringify([position, projection && isRemote(projection) && id]);
}
