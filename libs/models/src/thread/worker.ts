// The thread that calls providers.
import { parentPort, workerData } from 'node:worker_threads';
import type { Environment } from '@belay/contracts';
import { createModels } from '../create-models.ts';
import { inBatches, type Order, type Report } from './messages.ts';

if (parentPort === null) throw new Error('The model worker runs only as a thread.');
const port = parentPort;
const environment: Environment = workerData;
const importModule = (): Promise<never> => Promise.reject(new Error('Stand-ins run on the main thread.'));
const models = createModels({ environment, importModule });
const report = inBatches<Report>((batch) => port.postMessage(batch));
const inHand = new Map<number, AbortController>();

async function call({ id, config, prompt }: Order & { is: 'call' }): Promise<void> {
  const controller = new AbortController();
  inHand.set(id, controller);
  const onText = (text: string): void => report({ is: 'text', id, text });
  const answer = await models.complete(config, prompt, { signal: controller.signal, onText });
  inHand.delete(id);
  report({ is: 'answer', id, answer });
}

port.on('message', (orders: readonly Order[]) => {
  for (const order of orders) {
    if (order.is === 'call') void call(order);
    else inHand.get(order.id)?.abort();
  }
});
