import { describe, expect, it } from 'vitest';
import {
  hostVariables,
  jailVariables,
  redirectIntoView,
} from '../../../src/sandbox/runners/variables.ts';

const sources = { passed: {}, tempFolder: '/private/tmp', homeFolder: '/private/home' };

describe.each([
  ['in a jail', jailVariables],
  ['on the host', hostVariables],
])('variables %s', (_, variablesFor) => {
  it.each([
    'OPENROUTER_API_KEY',
    'HAMSTER_HOME',
    'GITHUB_TOKEN',
    'AWS_SECRET_ACCESS_KEY',
    'AWS_ACCESS_KEY_ID',
    'PGPASSWORD',
    'MYSQL_PWD',
    'npm_config__authToken',
    'SSH_AUTH_SOCK',
    'GIT_DIR',
    'GIT_INDEX_FILE',
    'BASH_ENV',
  ])('leave out %s', (name) => {
    expect(variablesFor({ ...sources, inherited: { [name]: 'x' } })).not.toHaveProperty(name);
  });

  it('leave out an address that holds a password', () => {
    const inherited = { DATABASE_URL: 'postgres://app:hunter2@db/live' };
    expect(variablesFor({ ...sources, inherited })).not.toHaveProperty('DATABASE_URL');
  });

  it('include a secret that was passed by name', () => {
    const passed = { NPM_TOKEN: 'abc' };
    expect(variablesFor({ ...sources, inherited: {}, passed })).toMatchObject(passed);
  });

  it('keep the toolchain and locale, and override pagers, editors and the temporary folder', () => {
    const kept = { PATH: '/bin', LC_ALL: 'C', JAVA_HOME: '/jdk', CI: 'true' };
    const inherited = { ...kept, PAGER: 'less', GIT_EDITOR: 'vi', TMPDIR: '/tmp' };
    expect(variablesFor({ ...sources, inherited })).toMatchObject({
      ...kept,
      PAGER: 'cat',
      GIT_EDITOR: 'true',
      GIT_TERMINAL_PROMPT: '0',
      TMPDIR: '/private/tmp',
    });
  });
});

it('keeps ordinary variables on the host only', () => {
  const inherited = {
    HOME: '/u',
    KEYBOARD: 'us',
    TOKENIZERS_PARALLELISM: '0',
    GIT_AUTHOR_NAME: 'T',
  };
  expect(hostVariables({ ...sources, inherited })).toMatchObject(inherited);
  const jailed = jailVariables({ ...sources, inherited });
  expect([jailed.HOME, jailed.KEYBOARD]).toEqual(['/private/home', undefined]);
});

describe('redirecting into the view', () => {
  const places = { projectRoot: '/u/app (1)', viewFolder: '/v/$&' };

  it.each([
    ['/u/app (1)', '/v/$&'],
    ['/u/app (1)/.venv/bin:/bin:/u/app (1)', '/v/$&/.venv/bin:/bin:/v/$&'],
    ['--require=/u/app (1)/hook.js', '--require=/v/$&/hook.js'],
    ['/u/app (1)-old/bin:/u/app (1) copy:/mnt/u/app (1)', undefined],
  ])('of %s', (value, expected) => {
    expect(redirectIntoView({ X: value }, places, 'linux')).toEqual({ X: expected ?? value });
  });

  it('folds case and slashes on Windows', () => {
    const windows = { projectRoot: 'C:\\Code\\App', viewFolder: 'D:\\view' };
    const variables = { Path: 'c:\\code\\app\\bin;C:/Code/App/lib;C:\\Code\\App2' };
    expect(redirectIntoView(variables, windows, 'win32')).toEqual({
      Path: 'D:\\view\\bin;D:\\view/lib;C:\\Code\\App2',
    });
  });
});

it.each(['me:planted@p.test:3128', 'http://me:planted@p.test:3128'])(
  'the host gets the proxy %s without its login',
  (proxy) => {
    const sources = { inherited: { HTTPS_PROXY: proxy }, passed: {}, tempFolder: '' };
    expect(hostVariables(sources).HTTPS_PROXY).toBe(proxy.replace('me:planted@', ''));
  },
);
