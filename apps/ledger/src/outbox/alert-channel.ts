import { sha256, shorten, type AlertSpec } from '@belay/contracts';
import { ALERT_SOURCES, alertsOf, type Addition, type Alert, type AlertSource } from '@belay/core';
import type { Platform } from '@belay/service';
import { LRUCache } from 'lru-cache';
import type { Control } from '../control/control.ts';
import type { Runs } from '../runs/runs.ts';
import { UndeliverableError, type Channel } from './channel.ts';
import type { SendWebhook } from './webhook.ts';

export interface AlertDependencies {
  readonly platform: Platform;
  readonly control: Control;
  readonly runs: Runs;
  readonly sendWebhook: SendWebhook;
  readonly publicUrl?: string | undefined;
}

interface Addressed extends Alert {
  readonly id: string;
  readonly spec: AlertSpec;
  readonly refusals: number;
}

const TIMEOUT_MS = 30_000;
const LAST_CHANCE_MS = 1000;
const TEXT_LENGTH = 1000;
/** These say that the receiver will never take this one alert. */
const REFUSALS = new Set([400, 413, 415, 422]);
const MOST_REFUSALS = 5;

/** The alerts for one webhook URL. Each URL has its own place in the log, so a dead one delays no other. */
export class AlertChannel implements Channel {
  readonly name: string;
  readonly receiver: string;
  readonly atOnce = 8;
  readonly patienceMs = 1000;
  readonly #url: string;
  readonly #deps: AlertDependencies;
  /** By alert id, so that an event that comes again sends only what has not arrived. */
  readonly #progress = new LRUCache<string, number | 'done'>({ max: 4096 });

  constructor(url: string, deps: AlertDependencies) {
    this.name = `alerts-${sha256(url).slice(0, 16)}`;
    // Credentials and a path may be secret. The URL may also be, or begin with, a `${VAR}`.
    this.receiver = url.replace(/^\w+:\/\/(.*@)?/, '').replace(/[/?#].*/s, '');
    this.#url = url;
    this.#deps = deps;
  }

  async addition(last: string | null): Promise<Addition | undefined> {
    const { control } = this.#deps;
    const known = control.known.webhooksSince.get(this.#url);
    // Another ledger may have gone by later settings than this one has seen.
    return known?.hash === last ? known : (await control.read()).webhooksSince.get(this.#url);
  }

  types(): AlertSource['type'][] {
    return [...new Set(this.#specs().flatMap(({ on }) => on.flatMap((kind) => ALERT_SOURCES[kind])))];
  }

  wants(event: AlertSource): boolean {
    return this.#unsent(event).length > 0;
  }

  async send(event: AlertSource, stopping: AbortSignal): Promise<void> {
    const sends = this.#unsent(event).map((alert) => this.#post(event, alert, stopping));
    const errors = (await Promise.allSettled(sends)).flatMap((it): unknown[] =>
      it.status === 'rejected' ? [it.reason] : [],
    );
    // An event is given up only if none of its alerts may yet arrive.
    if (errors.length > 0) throw errors.find((error) => !(error instanceof UndeliverableError)) ?? errors[0];
  }

  #unsent(event: AlertSource): Addressed[] {
    return alertsOf(event).flatMap((alert) => {
      const id = `${alert.type}-${event.hash.slice(0, 32)}`;
      const spec = this.#specs().find(({ on }) => on.includes(alert.type));
      const refusals = this.#progress.get(id) ?? 0;
      return spec && refusals !== 'done' ? { ...alert, id, spec, refusals } : [];
    });
  }

  #specs(): AlertSpec[] {
    return this.#deps.control.known.settings.alerts.filter(({ webhook }) => webhook.url === this.#url);
  }

  async #post(
    event: AlertSource,
    { type, text, id, spec, refusals }: Addressed,
    stopping: AbortSignal,
  ): Promise<void> {
    const { platform, sendWebhook, publicUrl } = this.#deps;
    const { at } = event;
    const { runId, definition, definitionVersion } = await this.#subjectOf(event);
    const sentence = shorten(`${definition}${runId ? `, run ${runId}` : ''}: ${text}`, TEXT_LENGTH);
    const body = JSON.stringify({
      id,
      type,
      at,
      text: sentence,
      ...(publicUrl &&
        event.type === 'approval_requested' && { url: `${publicUrl}/approvals/${event.approvalId}` }),
      runId,
      definition,
      definitionVersion,
      event,
    });
    const message = { id, body, sentAt: platform.clock.now() };
    const status = await this.#inTime(stopping, (signal) => sendWebhook(spec.webhook, message, signal));

    const refused = REFUSALS.has(status) ? refusals + 1 : refusals;
    const arrived = status >= 200 && status < 300;
    this.#progress.set(id, arrived ? 'done' : refused);
    if (arrived) return;
    if (refused < MOST_REFUSALS) throw new Error(`A webhook answered an alert with status ${status}.`);
    throw new UndeliverableError(`The webhook refused the alert ${id} ${refused} times.`);
  }

  async #subjectOf(
    event: AlertSource,
  ): Promise<{ runId?: string; definition: string; definitionVersion: number }> {
    if (event.type === 'version_rolled_back')
      return { definition: event.name, definitionVersion: event.version };
    return (await this.#deps.runs.cached(event.runId)).state.summary;
  }

  /** A shutdown does not wait long for a receiver that hangs. */
  async #inTime<T>(stopping: AbortSignal, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { clock } = this.#deps.platform;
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
