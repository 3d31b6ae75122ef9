import type { Queue } from '../bus.ts';
import { subjects } from './subjects.ts';
import type { WorkStream } from './work-stream.ts';

const LIST_INTERVAL_MS = 5_000;

export interface Discovery {
  /** Resolves once the queues that exist now have been reported. */
  readonly started: Promise<void>;
  readonly stop: () => void;
}

/** Reports every queue again whenever a consumer is made, and now and then in case that news was missed. */
export function followQueues(stream: WorkStream, found: (queue: Queue) => Promise<void>): Discovery {
  const { link } = stream;
  const list = async (): Promise<void> => {
    if (link.up) await Promise.all((await stream.queues()).map(found));
  };
  const news = link.subscribe(subjects.consumerMade, () => void list());
  const timer = setInterval(() => void list(), LIST_INTERVAL_MS);
  return {
    started: list(),
    stop: (): void => {
      clearInterval(timer);
      news.unsubscribe();
    },
  };
}
