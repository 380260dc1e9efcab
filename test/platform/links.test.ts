import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { makeLink } from '../../src/platform/links.ts';
import { copyFile } from '../../src/sandbox/views/clone/refresh.ts';
import { Redirect } from '../../src/sandbox/views/redirect.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';

/** Windows as most users have it: a junction is the only link that they may make. */
function withoutPrivilege() {
  const symlink = fs.symlinkSync;
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  const spy = vi.spyOn(fs, 'symlinkSync').mockImplementation((target, file, type) => {
    if (type !== 'junction') throw Object.assign(new Error('not permitted'), { code: 'EPERM' });
    symlink(target, file, type);
  });
  onTestFinished(() => {
    platform.mockRestore();
    spy.mockRestore();
  });
  return spy;
}

const targetOf = (file) => resolve(fs.readlinkSync(file));

it('keeps a relative target as it is', () => {
  const folder = makeFolder();
  makeLink('lib', join(folder, 'link'), join(folder, 'elsewhere/link'));
  expect(fs.readlinkSync(join(folder, 'link'))).toBe('lib');
});

describe('on Windows, without the privilege for symbolic links', () => {
  it('links to a folder with a junction that is right where the link will stand', () => {
    const [project, staging] = [makeFolder(), makeFolder()];
    writeFiles(project, { 'lib/a.js': 'a' });
    withoutPrivilege();
    makeLink('../lib', join(staging, 'link'), join(project, 'node_modules/lib'));
    expect(targetOf(join(staging, 'link'))).toBe(join(project, 'lib'));
  });

  it('says what to do about a link to a file', () => {
    const folder = makeFolder();
    writeFiles(folder, { 'a.js': 'a' });
    withoutPrivilege();
    expect(() => makeLink('a.js', join(folder, 'link'))).toThrow(
      expect.objectContaining({ code: 'EPERM', hint: expect.stringContaining('Developer Mode') }),
    );
    expect(fs.readdirSync(folder)).toEqual(['a.js']);
  });

  it('does not take a success that made nothing for a link', () => {
    const folder = makeFolder();
    withoutPrivilege().mockImplementation(() => {});
    expect(() => makeLink('lib', join(folder, 'link'))).toThrow('did not allow a link');
  });

  it('passes on that the name is taken', () => {
    const folder = makeFolder();
    writeFiles(folder, { link: 'mine' });
    withoutPrivilege();
    expect(() => makeLink('lib', join(folder, 'link'))).toThrow('EEXIST');
  });

  it.each(['absolute', 'relative'])('leads the copy of a link that is %s into the clone', (how) => {
    const [project, clone] = [makeFolder(), makeFolder()];
    writeFiles(project, { 'lib/a.js': 'a' });
    const [source, target] = [join(project, 'kit'), join(clone, 'kit')];
    fs.symlinkSync(how === 'absolute' ? join(project, 'lib') : 'lib', source, 'junction');
    withoutPrivilege();
    const redirect = new Redirect(project, clone);
    const stats = fs.lstatSync(source);
    copyFile({ path: 'kit', source, stats, target, redirect, isSeeded: false, standIn: undefined });
    expect(targetOf(target)).toBe(join(clone, 'lib'));
  });
});
