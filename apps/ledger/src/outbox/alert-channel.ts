import { sha256, shorten, type AlertSpec, type RunEvent, type RunEventType } from '@belay/contracts';
import { ALERT_SOURCES, alertsOf, type Alert } from '@belay/core';
import type { Platform } from '@belay/service';
import { LRUCache } from 'lru-cache';
import type { Control } from '../control.ts';
import type { Runs } from '../runs.ts';
import type { Channel } from './relay.ts';
import type { SendWebhook } from './webhook.ts';

export interface AlertParts {
  readonly platform: Platform;
  readonly control: Control;
  readonly runs: Runs;
  readonly sendWebhook: SendWebhook;
}

const AT_ONCE = 8;
const TIMEOUT_MS = 10_000;
const LAST_CHANCE_MS = 1000;
const TEXT_LENGTH = 1000;
/** These say that the receiver will never take this one alert, which must not hold up the rest for ever. */
const REFUSALS = new Set([400, 413, 415, 422]);
const MOST_REFUSALS = 5;

/** The alerts for one webhook URL. Each URL has its own place in the log, so a dead one delays no other. */
export class AlertChannel implements Channel {
  readonly name: string;
  readonly #url: string;
  readonly #parts: AlertParts;
  /** By alert id, so that one failure in a page does not send the others again. */
  readonly #progress = new LRUCache<string, number | 'done'>({ max: 4096 });

  constructor(url: string, parts: AlertParts) {
    this.name = `alerts-${sha256(url).slice(0, 16)}`;
    this.#url = url;
    this.#parts = parts;
  }

  types(): RunEventType[] {
    return [...new Set(this.#specs().flatMap(({ on }) => on.flatMap((kind) => ALERT_SOURCES[kind])))];
  }

  async deliver(events: readonly RunEvent[], stopping: AbortSignal): Promise<void> {
    const since = this.#parts.control.known.webhooksSince.get(this.#url) ?? '';
    const sends = events
      .filter(({ at }) => at >= since)
      .flatMap((event) => alertsOf(event).map((alert) => () => this.#send(event, alert, stopping)));
    for (let first = 0; first < sends.length; first += AT_ONCE) {
      const results = await Promise.allSettled(sends.slice(first, first + AT_ONCE).map((send) => send()));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    }
  }

  #specs(): AlertSpec[] {
    return this.#parts.control.known.settings.alerts.filter(({ webhook }) => webhook.url === this.#url);
  }

  async #send(event: RunEvent, { type, text }: Alert, stopping: AbortSignal): Promise<void> {
    const { platform, runs, sendWebhook } = this.#parts;
    const id = `${type}-${event.hash.slice(0, 32)}`;
    const refusals = this.#progress.get(id) ?? 0;
    const spec = this.#specs().find(({ on }) => on.includes(type));
    if (spec === undefined || refusals === 'done') return;

    const { runId, definitionVersion, at } = event;
    const { definition } = (await runs.cached(runId)).state.summary;
    const sentence = shorten(`${definition}, run ${runId}: ${text}`, TEXT_LENGTH);
    const body = JSON.stringify({
      id,
      type,
      at,
      text: sentence,
      runId,
      definition,
      definitionVersion,
      event,
    });
    const message = { id, body, sentAt: platform.clock.now() };
    const status = await this.#inTime(stopping, (signal) => sendWebhook(spec.webhook, message, signal));

    const refused = REFUSALS.has(status) ? refusals + 1 : refusals;
    const arrived = status >= 200 && status < 300;
    this.#progress.set(id, arrived || refused === MOST_REFUSALS ? 'done' : refused);
    if (arrived) return;
    if (refused < MOST_REFUSALS) throw new Error(`A webhook answered an alert with status ${status}.`);
    platform.logger.error(
      { runId, alert: id },
      `A webhook refused an alert ${refused} times, so it was dropped.`,
    );
  }

  /** A shutdown does not wait long for a receiver that hangs. */
  async #inTime<T>(stopping: AbortSignal, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { clock } = this.#parts.platform;
    const controller = new AbortController();
    const abort = (): void => controller.abort(new Error('it did not answer in time'));
    const cancels = [clock.after(TIMEOUT_MS, abort)];
    const hurry = (): void => void cancels.push(clock.after(LAST_CHANCE_MS, abort));
    if (stopping.aborted) hurry();
    else stopping.addEventListener('abort', hurry);
    try {
      return await send(controller.signal);
    } finally {
      stopping.removeEventListener('abort', hurry);
      for (const cancel of cancels) cancel();
    }
  }
}
