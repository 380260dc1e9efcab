import { expect, test } from 'vitest';
import { contains, jailPaths } from '../../src/sandbox/jail/paths.ts';

function pathsOn(files: string[], env: NodeJS.ProcessEnv = {}, links: Record<string, string> = {}) {
  return jailPaths({
    platform: 'linux',
    env,
    home: '/home/u',
    projectRoot: '/home/u/code/app',
    ownFolders: ['/home/u/.local/share/hamster', '/opt/hamster'],
    node: '/usr/bin/node',
    realPath: (path) =>
      links[path] ?? (files.some((file) => contains(path, file)) ? path : undefined),
  });
}

test('shows the system, toolchains and caches, and nothing else of the home folder', () => {
  const files = [
    '/usr/bin/node',
    '/home/u/.nvm/a',
    '/home/u/.cargo/bin/a',
    '/home/u/.cargo/registry/a',
    '/home/u/.cargo/credentials.toml',
    '/home/u/.ssh/id_rsa',
    '/home/u/tool/bin/a',
    '/home/u/tool/lib/a',
    '/home/u/tool/.env',
  ];
  expect(pathsOn(files, { PATH: '/home/u/tool/bin/:/usr/bin' })).toEqual({
    readable: [
      '/usr',
      '/home/u/.nvm',
      '/home/u/.cargo/bin',
      '/home/u/tool/bin',
      '/home/u/tool/lib',
    ],
    caches: [{ path: '/home/u/.cargo/registry', worksReadOnly: true }],
    hidden: [],
  });
});

test('shows all of a Go or a JDK that was unpacked anywhere but the home folder itself', () => {
  const files = ['/t/go/bin/go', '/t/go/pkg/tool/a', '/t/jdk/bin/java', '/t/jdk/lib/jrt-fs.jar'];
  files.push('/home/u/bin/go', '/home/u/pkg/tool/a');
  const { readable } = pathsOn(files, { PATH: '/t/go/bin:/t/jdk/bin:/home/u/bin' });
  expect(readable).toEqual(['/t/go', '/t/jdk', '/home/u/bin']);
});

test("PATH cannot show the home folder, the real project, sockets or Hamster's state", () => {
  const folders = [
    '/',
    '/home',
    '/home/u',
    '/home/u/code',
    '/home/u/code/app/.venv/bin',
    '/home/u/.local',
    '/home/u/.local/share/hamster/bin',
    '/tmp',
    '/run',
    '/mnt/c/Windows',
  ];
  const PATH = [...folders, '.', 'bin', '/alias'].join(':');
  expect(pathsOn(folders, { PATH }, { '/alias': '/home/u' }).readable).toEqual([]);
});

test("hides credentials and Hamster's folders that lie inside what is shown", () => {
  const files = ['/etc/shadow', '/opt/hamster/key', '/usr/local/cargo/credentials.toml'];
  expect(pathsOn(files, { CARGO_HOME: '/usr/local/cargo' }).hidden).toEqual([
    '/etc/shadow',
    '/usr/local/cargo/credentials.toml',
    '/opt/hamster',
  ]);
});
