import fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { hostIn } from '../commands/slash/host.ts';
import { write } from '../support/agent.ts';
import { git, makeFolder, readText, snapshot, writeFiles } from '../support/folders.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import {
  BRANCH,
  changedOnBranch,
  identify,
  planFiles,
  playing,
  repoWith,
  type Script,
  statusOf,
  taskPath,
} from './support.ts';

const ONE_FILE = { 'T-1': [write('1.txt', '1')] };

async function replIn(root: string, script: Script = ONE_FILE) {
  const model = await startScriptedModel([], { otherwise: playing(script) });
  onTestFinished(() => model.close());
  const host = await hostIn(root, { baseUrl: model.url, lsp: { enabled: false } });
  return Object.assign(host, { model });
}

afterEach(() => void vi.unstubAllEnvs());

describe('/ship', () => {
  it('shows the waves and asks once, and a no changes nothing', async () => {
    const root = repoWith([{}, { after: [1] }], { 'a.txt': 'a' });
    writeFiles(root, { 'a.txt': 'edited', 'new.txt': '' });
    const before = snapshot(root);
    const host = await replIn(root);
    expect(await host.run('/ship the Demo brief')).toMatch(
      /2 tasks in 2 waves.*feature\/t-1-demo.*Nothing was shipped/s,
    );
    expect(host.asked).toEqual([
      {
        question: 'Ship it?',
        labels: [
          'No',
          'Yes, with my 1 edited file as the first commit',
          'Yes, with my 1 edited file and 1 untracked file as the first commit',
          'Yes, without my uncommitted work',
        ],
      },
    ]);
    expect([snapshot(root), host.model.requests]).toEqual([before, []]);
  });

  it('reports what is blocked, and resumes it with no argument and no question', async () => {
    const root = repoWith([{}, {}], { 'a.txt': 'a' });
    writeFiles(root, { 'a.txt': 'edited' });
    const script: Script = { ...ONE_FILE };
    const host = await replIn(root, script);
    host.answers.push('without');
    const said = await host.run('/ship demo --jobs 1');
    expect(said).toMatch(/Blocked\n {2}T-2 {2}Build part 2\n +Its worker changed nothing/);
    expect(said).toContain('`/ship resume demo` goes on from here.');
    expect(host.session.conversation.usage.cost).toBe(0.003);

    script['T-2'] = [write('2.txt', '2')];
    expect(await host.run('/ship resume')).toContain('2 of 2 tasks done, in 2 commits');
    expect([host.asked.length, changedOnBranch(root)]).toEqual([1, ['1.txt', '2.txt']]);
    expect(await host.run('/ship resume')).toContain('There is no ship to resume.');
    git(root, 'switch', BRANCH);
    expect(await host.run('/ship resume')).toContain('Resuming demo');
  });

  it('clears away, at a resume, what a kill left beside a task that is done', async () => {
    const root = repoWith([{}, {}]);
    const host = await replIn(root, ONE_FILE);
    await host.run('/ship demo --yes --uncommitted none');
    const left = taskPath(1).replace(/[^/]+$/, '.$&.old.tmp');
    writeFiles(root, { [left]: 'status: "in_progress"' });
    expect(snapshot(root)).toHaveProperty([left]);

    await host.run('/ship resume');
    expect(snapshot(root)).not.toHaveProperty([left]);
    expect(statusOf(root, 1)).toBe('done');
  });

  it('finds the brief to resume from a task in progress', async () => {
    const root = repoWith([{}]);
    writeFiles(root, { [taskPath(1)]: readText(root, taskPath(1)).replace('todo', 'in_progress') });
    expect(await (await replIn(root)).run('/ship resume --yes --uncommitted none')).toContain(
      'Shipped "Demo"',
    );
  });

  const inRepo =
    (...args: string[]) =>
    () => {
      const root = repoWith([{}]);
      git(root, ...args);
      return root;
    };
  const unborn = () => {
    const root = makeFolder(planFiles([{}]));
    git(root, 'init', '--quiet');
    return identify(root);
  };

  it.each([
    ['no git', () => makeFolder(planFiles([{}])), '', 'is not a git repository'],
    ['no commits', unborn, '', 'has no commits yet'],
    ['a detached HEAD', inRepo('switch', '--detach'), '', 'HEAD is detached'],
    [
      'an existing branch',
      inRepo('branch', BRANCH),
      '',
      `The branch ${BRANCH} already exists.\n\`/ship resume demo\``,
    ],
    [
      'a branch in the way',
      inRepo('branch', 'feature'),
      '',
      'cannot be made while there is a branch named feature',
    ],
    [
      'a cycle',
      () => repoWith([{ after: [2] }, { after: [1] }]),
      '',
      `${taskPath(1)}: depends_on goes round`,
    ],
    ['an unknown id', () => repoWith([{ after: [7] }]), '', `${taskPath(1)}: it depends on T-7`],
    ['too many jobs', () => repoWith([{}]), '--jobs 33', 'The most is 32.'],
    ['a cost that is no amount', () => repoWith([{}]), '--max-cost lots', 'not an amount'],
  ])('refuses %s before anything runs', async (_, make, flags, message) => {
    const root = make();
    const before = snapshot(root);
    const host = await replIn(root);
    expect(await host.run(`/ship demo --yes ${flags}`)).toContain(message);
    expect([snapshot(root), host.model.requests]).toEqual([before, []]);
  });
});

describe('the pull request', () => {
  const GH = `#!/bin/sh
here=$(dirname "$0")
echo "$@" >> "$here/calls"
[ -e "$here/logged-out" ] && { echo 'Run gh auth login.' >&2; exit 4; }
case $2 in
  list) cat "$here/open" ;;
  --method=PATCH) cat > "$here/patch" ;;
  *) cat > "$here/body"; echo https://example.com/pull/1 ;;
esac
`;

  /** A bare remote whose default branch is `trunk`, and a `gh` that keeps what it is given. */
  function withRemote(root: string) {
    const remote = makeFolder();
    git(remote, 'init', '--quiet', '--bare');
    git(root, 'remote', 'add', 'origin', remote);
    git(root, 'push', '--quiet', 'origin', 'main:trunk', 'main:main');
    git(root, 'remote', 'set-head', 'origin', 'trunk');
    const gh = makeFolder({ gh: GH, open: '[]' });
    fs.chmodSync(join(gh, 'gh'), 0o755);
    vi.stubEnv('PATH', gh + delimiter + process.env.PATH);
    return {
      gh,
      remote,
      pushed: () => git(remote, 'for-each-ref', '--format=%(objectname)', 'refs/heads/feature'),
    };
  }

  it('is opened only after a yes to its own question, and keeps earlier resolutions when updated', async () => {
    const root = repoWith([{}, {}]);
    const { gh, pushed } = withRemote(root);
    const script: Script = {
      'T-1': [write('1.txt', '1'), 'PLAN ISSUE RESOLVED: First; closes #4 @team.'],
    };
    const host = await replIn(root, script);
    expect(await host.run('/ship demo --yes --no-checks')).toContain('Nothing was pushed.');
    expect([pushed(), fs.existsSync(join(gh, 'calls'))]).toEqual(['', false]);

    host.answers.push('Yes');
    expect(await host.run('/ship resume --no-checks')).toContain(
      'Opened https://example.com/pull/1',
    );
    expect(host.asked[0].question).toBe(
      `Push ${BRANCH} to origin, and open a pull request against trunk?`,
    );
    expect(readText(gh, 'calls')).toContain(
      `pr create --head=${BRANCH} --base=trunk --draft --title=Demo`,
    );
    const body = readText(gh, 'body');
    expect(body).toContain('- T-1: First; closes #\u200b4 @\u200bteam.');

    const edited = `A note of mine.\n\n${body.replace('- T-1: First', '- T-0: From a squashed commit.\n$&')}`;
    writeFiles(gh, {
      open: JSON.stringify([
        { url: 'https://example.com/pull/1', body: edited.replaceAll('\n', '\r\n') },
      ]),
    });
    script['T-2'] = [write('2.txt', '2'), 'PLAN ISSUE RESOLVED: Second.'];
    expect(await host.run('/ship resume --pr --no-checks')).toContain(
      'Updated https://example.com/pull/1',
    );
    const patched = JSON.parse(readText(gh, 'patch')).body;
    expect(patched).toMatch(
      /^A note of mine.*resolved\n\n- T-0: From[^\n]*\n- T-1: First[^\n]*\n- T-2: Second.\n\n/s,
    );
    expect(patched).not.toContain('Blocked');
    expect(pushed()).toBe(git(root, 'rev-parse', BRANCH));
  });

  it('is a link when gh cannot do it, and only the branch is pushed', async () => {
    const root = repoWith([{}]);
    const { gh, pushed, remote } = withRemote(root);
    writeFiles(gh, { 'logged-out': '' });
    git(root, 'tag', '--annotate', '--message=Private', 'v1');
    git(root, 'config', 'push.followTags', 'true');
    git(root, 'config', 'remote.origin.pushurl', git(root, 'remote', 'get-url', 'origin').trim());
    git(root, 'config', 'remote.origin.url', 'git@example.com:acme/shop.git');
    expect(await (await replIn(root)).run('/ship demo --yes --pr --no-checks')).toContain(
      `gh failed: Run gh auth login.\nPushed to origin. Open the pull request at:\nhttps://example.com/acme/shop/compare/trunk...${BRANCH}?expand=1`,
    );
    expect(pushed()).not.toBe('');
    expect(git(remote, 'tag')).toBe('');
  });
});
