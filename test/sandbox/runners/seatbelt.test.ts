import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { seatbeltCommand, seatbeltRunner } from '../../../src/sandbox/runners/seatbelt.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { has } from '../../support/needs.ts';
import { makeContext, run } from './launching.ts';

afterEach(() => vi.unstubAllEnvs());

function plan({ network = false, context = makeContext(), view = 'view' } = {}) {
  vi.stubEnv('VIRTUAL_ENV', join(context.projectRoot, '.venv'));
  const viewFolder = join(context.folders.state, view);
  const launch = { command: 'true', viewFolder, startFolder: '', variables: {}, publish: [] };
  const { args, env } = seatbeltCommand(context, { ...launch, network, onOutput() {} });
  const profile = args[args.indexOf('-p') + 1] ?? '';

  /** What the last matching rule says, as in Seatbelt. */
  function allows(operation: string, path: string) {
    const matches = (rule: string) => {
      const name = /\(param "(\w+)"\)/.exec(rule)?.[1];
      if (!name) return rule === `(allow ${operation})`;
      const folder = args.find((word) => word.startsWith(`${name}=`))?.slice(name.length + 1);
      return rule.includes(operation) && `${path}/`.startsWith(`${folder}/`);
    };
    return profile.split('\n').findLast(matches)?.startsWith('(allow') ?? false;
  }
  return { context, viewFolder, profile, env, allows, args };
}

describe.skipIf(process.platform === 'win32')('the Seatbelt profile', () => {
  it('allows writes to the view and the private folders only', () => {
    const { context, viewFolder, profile, allows } = plan();
    const own = [viewFolder, context.tempFolder, context.homeFolder];
    const others = [context.projectRoot, context.folders.state, homedir(), '/usr/local'];
    expect(profile).toContain('(deny default)');
    const writable = [...own, ...others].filter((folder) => allows('file-write*', `${folder}/a`));
    expect(writable).toEqual(own);
  });

  it("hides the home folder, the real project and Hamster's state, but not toolchains", () => {
    writeFiles(homedir(), { '.gem/lib/a': '', '.gem/credentials': '', '.npmrc': '' });
    const { context, viewFolder, allows } = plan({
      context: makeContext({ reveal: ['~/.npmrc'] }),
    });
    const seen = [
      '/usr/bin/git',
      `${homedir()}/.gem/lib/a`,
      `${homedir()}/.npmrc`,
      `${viewFolder}/a`,
    ];
    const unseen = [
      `${homedir()}/notes`,
      `${homedir()}/.gem/credentials`,
      `${context.projectRoot}/a`,
      `${context.folders.state}/credentials.json`,
    ];
    expect([...seen, ...unseen].filter((path) => allows('file-read*', path))).toEqual(seen);
  });

  it('does not follow a link left in the place of a private folder', () => {
    const context = makeContext();
    symlinkSync(context.projectRoot, context.tempFolder);
    expect(plan({ context }).allows('file-write*', `${context.projectRoot}/a`)).toBe(false);
  });

  it('keeps to the loopback unless the network is allowed', () => {
    expect(plan().profile).toContain('(allow network-outbound (remote ip "localhost:*"))');
    expect(plan().profile).not.toContain('*:*');
    expect(plan({ network: true }).profile).toContain('(allow network-outbound (remote ip "*:*"))');
  });

  it('opens only the sockets that are named as services', () => {
    const { allows } = plan({ context: makeContext({ services: [5432, '/sockets/db'] }) });
    expect(allows('network-outbound', '/sockets/db')).toBe(true);
    expect(allows('network-outbound', '/sockets/other')).toBe(false);
  });

  it('takes no rule from a file name', () => {
    const { profile, viewFolder, allows } = plan({ view: '")) (allow default) ;' });
    expect(profile).not.toContain('allow default');
    expect(allows('file-write*', viewFolder)).toBe(true);
  });

  it("comes with a private home, the user's version managers and the view's paths", () => {
    writeFiles(homedir(), { '.volta/bin/node': '' });
    vi.stubEnv('VOLTA_HOME', undefined);
    const { context, viewFolder, env } = plan();
    expect(env).toMatchObject({
      HOME: context.homeFolder,
      VOLTA_HOME: join(homedir(), '.volta'),
      VIRTUAL_ENV: join(viewFolder, '.venv'),
    });
  });

  it("puts the user's settings where tools look in the private home, and closes the originals", () => {
    const elsewhere = makeFolder({
      'pip.conf': '[global]\nindex-url = https://u:planted@pypi.test/\n',
    });
    vi.stubEnv(
      'HOME',
      makeFolder({ '.npmrc': 'fund=false\ncache=/data/npm\n//r.test/:_authToken=planted\n' }),
    );
    vi.stubEnv('XDG_CONFIG_HOME', makeFolder({ 'git/config': '[core]\nautocrlf = input\n' }));
    vi.stubEnv('PIP_CONFIG_FILE', join(elsewhere, 'pip.conf'));
    const { context, env, allows } = plan();
    const git = execFileSync('git', ['config', 'core.autocrlf'], { env, cwd: context.homeFolder });
    expect(git.toString()).toBe('input\n');
    expect(readFileSync(join(context.homeFolder, '.npmrc'), 'utf8')).toBe(
      'fund=false\n\n//r.test/:_authToken=\n',
    );
    expect(readFileSync(env.PIP_CONFIG_FILE ?? '', 'utf8')).toContain('= https://pypi.test/');
    expect(allows('file-read*', env.PIP_CONFIG_FILE ?? '')).toBe(true);
    expect(allows('file-read*', join(elsewhere, 'pip.conf'))).toBe(false);
  });

  it("lends browsers version by version, and carries mise's trust over to the view", () => {
    const context = makeContext();
    vi.stubEnv('HOME', makeFolder({ '.cache/puppeteer/chrome/linux-1/chrome': 'browser' }));
    mkdirSync(join(homedir(), '.local/state/mise/trusted-configs'), { recursive: true });
    symlinkSync(context.projectRoot, join(homedir(), '.local/state/mise/trusted-configs/app'));
    const { env, viewFolder, allows } = plan({ context });
    const lent = join(context.homeFolder, '.cache/puppeteer/chrome');
    expect(allows('file-read*', realpathSync(join(lent, 'linux-1/chrome')))).toBe(true);
    expect(allows('file-write*', realpathSync(lent))).toBe(true);
    expect(env.MISE_TRUSTED_CONFIG_PATHS?.split(':')).toContain(viewFolder);
    expect(plan().env.MISE_TRUSTED_CONFIG_PATHS).toBe(context.projectRoot);
  });

  it('keeps a proxy on the shared loopback for commands with the network', () => {
    vi.stubEnv('HTTPS_PROXY', 'http://127.0.0.1:3128');
    const denial = '(deny network-outbound (remote ip "localhost:3128"))';
    const [offline, online] = [plan(), plan({ network: true })];
    expect([offline.env.HTTPS_PROXY, offline.profile.includes(denial)]).toEqual([undefined, true]);
    expect([online.env.HTTPS_PROXY, online.profile.includes(denial)]).toEqual([
      'http://127.0.0.1:3128',
      false,
    ]);
  });

  it('lets the folders above the view be listed, and nothing in them be read', () => {
    const { viewFolder, profile, args, allows } = plan();
    const names = [...profile.matchAll(/allow file-read-data \(literal \(param "(\w+)"/g)];
    const listable = names.map(
      ([, name]) => args.find((it) => it.startsWith(`${name}=`))?.split('=')[1],
    );
    expect(listable).toContain(dirname(viewFolder));
    expect(allows('file-read*', join(dirname(viewFolder), 'credentials.json'))).toBe(false);
  });

  it.each(['mktemp', 'mktemp -d', 'mktemp -d -t build'])(
    'keeps `%s` in the private folder',
    (line) => {
      const { context, env } = plan();
      mkdirSync(context.tempFolder);
      const made = execFileSync('/bin/sh', ['-c', `command -v mktemp; ${line}`], { env });
      const [program = '', path = ''] = made.toString().split('\n');
      expect(program.startsWith(context.homeFolder)).toBe(true);
      expect([dirname(path), existsSync(path)]).toEqual([context.tempFolder, true]);
    },
  );
});

describe.runIf(has('seatbelt', process.platform === 'darwin', 'this is not macOS'))(
  'Seatbelt',
  () => {
    it('passes its probe', async () => {
      expect(await seatbeltRunner.probe(makeContext())).toEqual({ works: true });
    });

    it('reads the view and not the home folder', async () => {
      writeFiles(homedir(), { notes: 'planted' });
      const runner = seatbeltRunner.create(makeContext());
      const { stdout } = await run(runner, makeFolder({ a: 'draft' }), `cat a ${homedir()}/notes`);
      expect(stdout).toBe('draft');
    });
  },
);
