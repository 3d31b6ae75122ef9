import { erasedNotice, TOPICS, type ErasedNotice } from '@belay/contracts';
import type { Platform } from './platform.ts';

/** For whatever keeps copies of runs outside the store. */
export function onErased({ bus }: Pick<Platform, 'bus'>, forget: (notice: ErasedNotice) => void): void {
  bus.listen(TOPICS.erased, (data) => {
    const notice = erasedNotice.safeParse(data).data;
    if (notice) forget(notice);
  });
}
