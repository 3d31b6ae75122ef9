import type { RequestOf } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';

/** The JSON text of a large value, in pieces. The first is read at once, so that a refusal can still be a status. */
export async function openContent(
  ledger: LedgerClient,
  request: RequestOf<'read_content'>,
): Promise<AsyncIterable<string>> {
  let chunk = await ledger.ask('read_content_chunk', { ...request, index: 0 });
  return (async function* () {
    for (let index = 1; !chunk.last; index++) {
      yield chunk.text;
      chunk = await ledger.ask('read_content_chunk', { ...request, index });
    }
    yield chunk.text;
  })();
}
