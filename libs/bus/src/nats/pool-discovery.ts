import type { Queue } from '../bus.ts';
import { queueOfConsumer, subjects } from './subjects.ts';
import type { WorkStream } from './work-stream.ts';

const LIST_INTERVAL_MS = 5_000;

export interface Discovery {
  /** Reports every queue, empty or not, since a sender may have told of it before this worker listened. */
  readonly listAll: () => Promise<void>;
  readonly stop: () => void;
}

/** Reports each queue that a sender says it uses, and now and then all that hold work, in case that news was missed. */
export function followQueues(stream: WorkStream, found: (queue: Queue) => Promise<void>): Discovery {
  const { link } = stream;
  const list = async (which: 'all' | 'with work'): Promise<void> => {
    if (link.up) await Promise.all((await stream.queues(which)).map(found));
  };
  const news = link.subscribe(subjects.queueInUse, (message) => {
    const queue = queueOfConsumer(message.string());
    if (queue) void found(queue);
  });
  const timer = setInterval(() => void list('with work'), LIST_INTERVAL_MS);
  return {
    listAll: () => list('all'),
    stop: (): void => {
      clearInterval(timer);
      news.unsubscribe();
    },
  };
}
