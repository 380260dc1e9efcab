import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { quoteWord } from '../../../src/platform/shell-words.ts';
import {
  batchInvocation,
  findShell,
  invocationOf,
  thisSystem,
} from '../../../src/sandbox/runners/shell.ts';
import { fakeProgram } from '../../support/fake-programs.ts';

function shellOn(platform: NodeJS.Platform, PATH: string, ...files: string[]) {
  const env = { PATH, SHELL: '/bin/fish' };
  return findShell({
    platform,
    env,
    exists: (path) => files.includes(path),
    runsLines: () => true,
  });
}

describe('the shell', () => {
  it('is bash, wherever it is installed, else sh', () => {
    expect(shellOn('linux', '/nix/bin', '/nix/bin/bash').program).toBe('/nix/bin/bash');
    expect(shellOn('linux', '/bin', '/bin/fish')).toEqual({ kind: 'sh', program: '/bin/sh' });
  });

  it('never comes from a relative entry of PATH', () => {
    expect(shellOn('linux', '.:bin', 'bash', 'bin/bash').kind).toBe('sh');
  });

  it("is Git's bash on Windows and not WSL's, else PowerShell, else CMD", () => {
    const path = 'C:\\Windows\\System32;D:\\Git\\cmd;C:\\PS';
    const wsl = 'C:\\Windows\\System32\\bash.exe';
    const git = ['D:\\Git\\cmd\\git.exe', 'D:\\Git\\bin\\bash.exe'];
    expect(shellOn('win32', path, wsl, ...git).program).toBe('D:\\Git\\bin\\bash.exe');
    expect(shellOn('win32', path, wsl, 'C:\\PS\\pwsh.exe').kind).toBe('powershell');
    expect(shellOn('win32', path, wsl).program).toBe('C:\\Windows\\System32\\cmd.exe');
  });
});

describe('a shell that runs nothing', () => {
  const windows = {
    platform: 'win32',
    env: {},
    exists: (path) => /powershell/.test(path),
  } as const;

  it('is passed over', () => {
    expect(findShell({ ...windows, runsLines: ({ kind }) => kind === 'cmd' }).kind).toBe('cmd');
  });

  it('is never the last resort', () => {
    expect(() => findShell({ ...windows, runsLines: () => false })).toThrow(/No shell.*cmd\.exe/);
  });

  it.skipIf(process.platform === 'win32')('is found out by trying it', () => {
    const placeholder = fakeProgram('bash', 'exit 0');
    vi.stubEnv('PATH', dirname(placeholder));
    onTestFinished(() => void vi.unstubAllEnvs());
    const exists = (path) => path === placeholder;
    expect(findShell({ ...thisSystem, exists })).toEqual({ kind: 'sh', program: '/bin/sh' });
  });
});

describe('an invocation', () => {
  it('refuses to give CMD lines that it would drop', () => {
    const cmd = { kind: 'cmd', program: 'cmd' } as const;
    expect(() => invocationOf('echo a\nexit 1', cmd)).toThrow('only the first');
    expect(() => batchInvocation('npm.cmd', ['a\nb'], {})).toThrow('only the first');
    expect(invocationOf('\nexit 1\r\n', cmd).args.at(-1)).toBe('"exit 1"');
  });

  it('needs no shell for a program with its arguments', () => {
    expect(invocationOf(['echo', '$HOME'])).toEqual({ program: 'echo', args: ['$HOME'] });
  });

  it('gives PowerShell the line encoded, so that no quoting can change it', () => {
    const line = `echo "é" 'b' # note`;
    const { args } = invocationOf(line, { kind: 'powershell', program: 'pwsh' });
    const script = Buffer.from(args.at(-1) ?? '', 'base64').toString('utf16le');
    expect(args).toContain('-NoProfile');
    expect(script.split('\n')[0]).toBe(line);
  });

  it('gives CMD the line verbatim', () => {
    expect(invocationOf('echo "a b" & dir', { kind: 'cmd', program: 'cmd' })).toEqual({
      program: 'cmd',
      args: ['/d', '/s', '/c', '"echo "a b" & dir"'],
      isVerbatim: true,
    });
  });

  it("keeps a batch file's arguments literal", () => {
    const { args } = batchInvocation('C:\\My Node\\npm.cmd', ['a&b', 'c\\', '"'], {});
    expect(args.at(-1)).toBe(
      String.raw`"C:\My^ Node\npm.cmd ^^^"a^^^&b^^^" ^^^"c\\^^^" ^^^"\^^^"^^^""`,
    );
  });

  it.skipIf(process.platform === 'win32')('brings any quoted word through unchanged', () => {
    const words = ['', '~', '-n', ...fc.sample(fc.string(), { numRuns: 200, seed: 1 })];
    const { program, args } = invocationOf(`printf '%s\\n' ${words.map(quoteWord).join(' ')}`);
    expect(execFileSync(program, args, { encoding: 'utf8' })).toBe(`${words.join('\n')}\n`);
  });
});
