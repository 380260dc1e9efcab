import fs from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { setTaskStatus } from '../../src/briefs/write/save.ts';
import { applyDraft } from '../../src/draft/apply.ts';
import { stepHistory } from '../../src/draft/undo.ts';
import { beforeEachWrite, fault } from '../support/disk-faults.ts';
import { draftOver, editDraft } from '../support/drafts.ts';
import { makeFolder, readText, snapshot } from '../support/folders.ts';
import { has } from '../support/needs.ts';

const ACCESS = 'system.posix_acl_access';
const isRoot = process.getuid?.() === 0;
const xattr =
  process.platform === 'win32' ? undefined : createRequire(import.meta.url)('@napi-rs/xattr');

/** An ACL as Linux stores it, in which the user 1234 may read and write, up to `mask`. */
function acl(mask: number, owner = 6) {
  const entries = [
    [1, owner, -1],
    [2, 6, 1234],
    [4, 0, -1],
    [16, mask, -1],
    [32, 0, -1],
  ];
  return Buffer.from(
    Int32Array.of(2, ...entries.flatMap(([tag, rights, id]) => [tag | (rights << 16), id])).buffer,
  );
}

function canSet(name: string, value: Buffer) {
  try {
    xattr.setAttributeSync(join(makeFolder({ a: '' }), 'a'), name, value);
    return true;
  } catch {
    return false;
  }
}

const hasAttributes = has('xattr', canSet('user.a', Buffer.of(1)), 'this disk has none');
const hasAcls = has('acl', canSet(ACCESS, acl(6)), 'this disk has none');

async function pendingEdit(content: string | null = 'new') {
  const made = draftOver({ a: 'old' });
  await editDraft(made.draft, { a: content });
  return { ...made, file: join(made.root, 'a') };
}

const modeOf = (file: string) => fs.statSync(file).mode & 0o7777;

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasAttributes)('extended attributes', () => {
  it('stay through apply, undo and redo, on a read-only file too', async () => {
    const { root, draft, file } = await pendingEdit();
    xattr.setAttributeSync(file, 'user.tag', Buffer.of(0, 255));
    xattr.setAttributeSync(file, 'user.empty', '');
    fs.chmodSync(file, 0o444);
    for (const [act, text] of [
      [() => applyDraft(draft), 'new'],
      [() => stepHistory(draft, 'undo'), 'old'],
      [() => stepHistory(draft, 'redo'), 'new'],
    ] as const) {
      expect((await act()).notes).toEqual([]);
      expect(snapshot(root)).toEqual({ a: `444 ${text}` });
      expect(xattr.getAttributeSync(file, 'user.tag')).toEqual(Buffer.of(0, 255));
      expect(xattr.getAttributeSync(file, 'user.empty')).toEqual(Buffer.of());
    }
  });

  it('are named for a deleted file, and for the folder that goes with it', async () => {
    const { root, draft } = draftOver({ 'gone/a': 'a', 'stays/b': 'b', 'stays/c': 'c' });
    await editDraft(draft, { 'gone/a': null, 'stays/b': null });
    for (const path of ['gone', 'gone/a', 'stays']) {
      xattr.setAttributeSync(join(root, path), 'user.tag', 'red');
    }
    expect((await applyDraft(draft)).notes).toEqual([
      'Not kept for gone/a, gone: the extended attribute user.tag.',
    ]);
  });

  it('are named if they may not be set, and stop the apply if the disk is full', async () => {
    const { root, draft, file } = await pendingEdit();
    xattr.setAttributeSync(file, 'user.tag', 'red');
    const refuse = (words: string) =>
      vi.spyOn(xattr, 'setAttributeSync').mockImplementation(() => {
        throw new Error(words);
      });
    refuse('No space left on device (os error 28)');
    await expect(applyDraft(draft)).rejects.toThrow('The disk is full');
    expect(snapshot(root)).toEqual({ a: '644 old' });
    refuse('Operation not permitted (os error 1)');
    expect((await applyDraft(draft)).notes).toEqual([
      'Not kept for a: the extended attribute user.tag.',
    ]);
  });

  it('are not taken for absent if they cannot be listed', async () => {
    const { draft } = await pendingEdit();
    vi.spyOn(xattr, 'listAttributesSync').mockImplementation(() => {
      throw new Error('Input/output error (os error 5)');
    });
    expect((await applyDraft(draft)).notes).toEqual([expect.stringContaining('could not be read')]);
  });

  it('stay on a task whose status is set, whose hard link is named', async () => {
    const { root, project } = draftOver({ 'task.md': '---\nstatus: todo\n---\n' });
    const file = join(root, 'task.md');
    xattr.setAttributeSync(file, 'user.tag', 'red');
    fs.linkSync(file, join(root, 'other'));
    expect(await setTaskStatus(project, { path: 'task.md' }, 'done')).toEqual([
      'Not kept for task.md: the hard link to 1 other name, which keeps the old bytes.',
    ]);
    expect(String(xattr.getAttributeSync(file, 'user.tag'))).toBe('red');
  });
});

describe.runIf(hasAcls)('an ACL', () => {
  it('stays, under a pending chmod, and is as it was after an undo', async () => {
    const { root, draft } = draftOver({ a: 'old' });
    const file = join(root, 'a');
    xattr.setAttributeSync(file, ACCESS, acl(6));
    await editDraft(draft, { a: { ...draft.entry('a'), mode: 0o740 } as never });

    expect((await applyDraft(draft)).notes).toEqual([]);
    expect([modeOf(file), xattr.getAttributeSync(file, ACCESS)]).toEqual([0o740, acl(4, 7)]);
    await stepHistory(draft, 'undo');
    expect([modeOf(file), xattr.getAttributeSync(file, ACCESS)]).toEqual([0o660, acl(6)]);
  });

  it("is not taken from the folder's default by a file that had none", async () => {
    const { root, draft, file } = await pendingEdit();
    xattr.setAttributeSync(root, 'system.posix_acl_default', acl(6));
    await applyDraft(draft);
    expect([modeOf(file), xattr.getAttributeSync(file, ACCESS)]).toEqual([0o644, null]);
  });

  it('is named for a deleted file', async () => {
    const { draft, file } = await pendingEdit(null);
    xattr.setAttributeSync(file, ACCESS, acl(6));
    fs.chmodSync(file, 0o644);
    expect((await applyDraft(draft)).notes).toEqual(['Not kept for a: the ACL.']);
  });
});

it.each(['new', null])('names a hard link that is broken by the content %s', async (content) => {
  const { root, draft, file } = await pendingEdit(content);
  fs.linkSync(file, join(root, 'other'));
  expect((await applyDraft(draft)).notes).toEqual([
    'Not kept for a: the hard link to 1 other name, which keeps the old bytes.',
  ]);
  expect(readText(root, 'other')).toBe('old');
});

it.skipIf(process.platform === 'win32')(
  'names setuid, and gives it to no new content',
  async () => {
    const { draft, file } = await pendingEdit();
    fs.chmodSync(file, 0o4755);
    expect((await applyDraft(draft)).notes).toEqual(['Not kept for a: the setuid bit.']);
    expect(modeOf(file)).toBe(0o755);
  },
);

describe.runIf(isRoot)("another user's file", () => {
  it('keeps its owner', async () => {
    const { draft, file } = await pendingEdit();
    fs.chownSync(file, 1234, 5678);
    expect((await applyDraft(draft)).notes).toEqual([]);
    expect(fs.statSync(file)).toMatchObject({ uid: 1234, gid: 5678 });
  });

  it('keeps its group where its owner cannot be kept, which is named', async () => {
    const { draft, file } = await pendingEdit();
    fs.chownSync(file, 1234, 5678);
    const stop = beforeEachWrite((_step, call, [, uid]) => {
      if (call === 'lchownSync' && uid !== -1) throw fault('EPERM');
    });
    onTestFinished(stop);
    expect((await applyDraft(draft)).notes).toEqual(['Not kept for a: the owner (id 1234).']);
    expect(fs.statSync(file)).toMatchObject({ uid: 0, gid: 5678 });
  });
});
