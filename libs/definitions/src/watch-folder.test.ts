import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { watchFolder } from './index.ts';
import { MINIMAL, tempFolder, writeFiles } from './testing/temp-folder.ts';

function watched() {
  const dir = tempFolder(MINIMAL);
  const onChange = vi.fn();
  const watcher = watchFolder(dir, onChange);
  const changesSoFar = () => {
    vi.advanceTimersByTime(2000);
    return onChange.mock.calls.length;
  };
  return { dir, watcher, changesSoFar };
}

describe('watchFolder', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it('announces a burst of edits once', () => {
    const { dir, changesSoFar } = watched();
    for (let edit = 0; edit < 5; edit++) {
      writeFiles(dir, { 'agents/a.yaml': `name: a${'a'.repeat(edit)}b\n` });
      vi.advanceTimersToNextTimer();
    }
    expect(changesSoFar()).toBe(1);
  });

  it('survives saves by rename', () => {
    const { dir, changesSoFar } = watched();
    for (const save of [1, 2]) {
      writeFiles(dir, { 'agents/.a.tmp': `name: v${save}` });
      renameSync(join(dir, 'agents/.a.tmp'), join(dir, 'agents/a.yaml'));
      expect(changesSoFar()).toBe(save);
    }
  });

  it('follows subfolders that appear later, and a folder that is removed and made again', () => {
    const { dir, changesSoFar } = watched();
    writeFiles(dir, { 'tools/t.yaml': '' });
    expect(changesSoFar()).toBe(1);
    writeFiles(dir, { 'lib/deep/db.ts': '' });
    expect(changesSoFar()).toBe(2);
    rmSync(dir, { recursive: true });
    expect(changesSoFar()).toBe(3);
    writeFiles(dir, MINIMAL);
    expect(changesSoFar()).toBe(4);
  });

  it('ignores data, and files that the loader passes over', () => {
    const { dir, changesSoFar } = watched();
    const names = [
      'crm.sqlite',
      'tools/crm.db-wal',
      'data/state.json',
      'agents/a.yaml~',
      'tools/t.test.ts',
      '.git/x.js',
      'node_modules/x/index.js',
    ];
    writeFiles(dir, Object.fromEntries(names.map((name) => [name, 'x'])));
    expect(changesSoFar()).toBe(0);
  });

  it('follows skills, and the files that sources name even before they exist', () => {
    const { dir, changesSoFar } = watched();
    writeFiles(dir, { 'agents/a.yaml': 'name: a\ncontext: [7, { name: tone, file: notes/tone.md }]' });
    expect(changesSoFar()).toBe(1);
    writeFiles(dir, { 'notes/tone.md': 'Be brief.' });
    expect(changesSoFar()).toBe(2);
    writeFiles(dir, { 'skills/s/SKILL.md': '' });
    expect(changesSoFar()).toBe(3);
    writeFiles(dir, { 'skills/s/references/returns.md': '' });
    expect(changesSoFar()).toBe(4);
    writeFiles(dir, { 'notes/other.md': '', 'skills/s/.DS_Store': '' });
    expect(changesSoFar()).toBe(4);
  });

  it('notices that a workspace appears, but not what changes in it', () => {
    const { dir, changesSoFar } = watched();
    writeFiles(dir, { 'agents/a.yaml': 'name: a\nworkspace: { from: work/app }' });
    expect(changesSoFar()).toBe(1);
    writeFiles(dir, { 'work/app/README.md': '' });
    expect(changesSoFar()).toBe(2);
    writeFiles(dir, { 'work/app/src/index.js': '' });
    expect(changesSoFar()).toBe(2);
  });

  it('is silent once closed', () => {
    const { dir, watcher, changesSoFar } = watched();
    watcher.close();
    writeFiles(dir, { 'belay.yaml': '' });
    expect(changesSoFar()).toBe(0);
  });
});
