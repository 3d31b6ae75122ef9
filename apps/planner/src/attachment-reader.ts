import { attachmentsOf, LIMITS, type Prompt } from '@belay/contracts';
import type { RunState } from '@belay/core';
import { withAttachments } from '@belay/models';
import type { AskOptions, LedgerClient } from '@belay/service';
import { LRUCache } from 'lru-cache';

/** Reads attachments in for a model call, and keeps the latest, since every step of a run sends them again. */
export class AttachmentReader {
  readonly #ledger: LedgerClient;
  readonly #contents = new LRUCache<string, string>({
    max: 4096,
    maxSize: 2 * LIMITS.promptAttachmentBytes,
    sizeCalculation: ({ length }) => length,
  });

  constructor(ledger: LedgerClient) {
    this.#ledger = ledger;
  }

  forget(hashes: readonly string[]): void {
    for (const hash of hashes) this.#contents.delete(hash);
  }

  /** `runs` are those whose messages the prompt holds. A ledger gives content only for a run that refers to it. */
  fill(prompt: Prompt, runs: readonly RunState[], options: AskOptions): Promise<Prompt> {
    return withAttachments(prompt, async (hash) => {
      const cached = this.#contents.get(hash);
      if (cached !== undefined) return cached;
      const holder = runs.find(({ messages }) =>
        messages.flatMap(attachmentsOf).some((it) => it.hash === hash),
      );
      if (holder === undefined) throw new Error(`No run of the thread has the attachment ${hash}.`);
      const content = await this.#ledger.ask('read_content', { runId: holder.summary.runId, hash }, options);
      this.#contents.set(hash, content);
      return content;
    });
  }
}
