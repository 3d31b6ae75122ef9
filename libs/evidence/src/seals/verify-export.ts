import {
  contentsOf,
  exportedContent,
  exportedDefinition,
  matchesHash,
  sealEvent,
  sha256,
  type Json,
  type JsonObject,
  type SealEvent,
} from '@belay/contracts';
import { EMPTY_HEAD, type Head } from '@belay/core';
import { brokenLink, isLink, parseObject, streamOf, type Link } from './chain.ts';
import { Findings, type Verification } from './report.ts';
import { hasValidSignature } from './seal.ts';

/** Checks an export line by line, with no server. With `trusted`, only those keys may have signed it. */
export async function verifyExport(
  lines: AsyncIterable<string> | Iterable<string>,
  trusted?: readonly string[],
): Promise<Verification> {
  const check = new ExportCheck();
  let number = 0;
  for await (const line of lines) {
    number++;
    if (line.trim() !== '') check.read(`line ${number}`, parseObject(line));
  }
  return check.conclude(`line ${number}`, trusted);
}

class ExportCheck {
  readonly #findings = new Findings();
  /** Hashes of content that an event names, and the line of that event. */
  readonly #awaited = new Map<string, string>();
  #stream = '';
  #definitionHash: Json | undefined;
  #head: Head = EMPTY_HEAD;
  #events = 0;
  #seal: SealEvent | undefined;

  read(where: string, line: JsonObject | undefined): void {
    this.#findings.add(
      where,
      this.#seal ? 'it comes after the seal, which does not cover it' : this.#flawIn(where, line),
    );
  }

  conclude(end: string, trusted: readonly string[] | undefined): Verification {
    const seal = this.#seal;
    for (const [hash, where] of this.#awaited)
      this.#findings.add(where, `the content ${hash} that it refers to is missing`);
    if (seal === undefined) {
      this.#findings.add(
        end,
        `no seal follows event ${this.#head.seq}: it was stripped, or the export was cut off`,
      );
    } else if (trusted && !trusted.includes(seal.publicKey)) {
      this.#findings.add(end, `the seal was signed by ${seal.publicKey}, which is not the pinned key`);
    }
    const counts = { events: this.#events, unsealed: seal ? 0 : this.#events, seals: seal ? 1 : 0 };
    return this.#findings.conclude(seal, { ...counts, pinned: trusted !== undefined });
  }

  #flawIn(where: string, line: JsonObject | undefined): string | undefined {
    if (line?.['type'] === 'seal_made') return this.#flawInSeal(line);
    if (isLink(line)) return this.#flawInEvent(where, line);
    const content = exportedContent.safeParse(line).data;
    if (content)
      return this.#awaited.delete(sha256(content.json))
        ? undefined
        : 'this content was changed, or no event refers to it';
    const pinned = exportedDefinition.safeParse(line).data;
    if (pinned === undefined) return 'it is not a line of an export';
    return matchesHash({ ...pinned.definition, hash: this.#definitionHash ?? null })
      ? undefined
      : 'this is not the definition that the run was pinned to';
  }

  #flawInEvent(where: string, event: Link): string | undefined {
    if (this.#events++ === 0)
      [this.#stream, this.#definitionHash] = [streamOf(event), event['definitionHash']];
    for (const hash of contentsOf(event)) this.#awaited.set(hash, where);
    const flaw = brokenLink(event, this.#stream, this.#head);
    this.#head = event;
    return flaw;
  }

  #flawInSeal(line: JsonObject): string | undefined {
    const seal = sealEvent.safeParse(line).data;
    if (seal === undefined) return 'the seal is malformed';
    this.#seal = seal;
    if (!matchesHash(line) || !hasValidSignature(seal))
      return 'the seal was changed: its signature does not match';
    const [, seq, hash] = seal.heads.find(([stream]) => stream === this.#stream) ?? [];
    if (seq === undefined) return 'the seal is for a run whose events are not here';
    if (seq !== this.#head.seq)
      return `the seal is for events 0 to ${seq}, but they end at ${this.#head.seq}`;
    return hash === this.#head.hash
      ? undefined
      : `event ${seq} is not the one that was sealed: the chain was rewritten`;
  }
}
