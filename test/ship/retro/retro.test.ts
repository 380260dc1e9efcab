import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Project } from '../../../src/draft/project.ts';
import { parsePeriod, takeRetro } from '../../../src/workflows/retro/retro.ts';
import { hostIn } from '../../commands/slash/host.ts';
import {
  git,
  makeFolder,
  makeRepo,
  numberedLines,
  snapshot,
  writeFiles,
} from '../../support/folders.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';

const NOW = new Date('2025-03-10T12:00:00Z');
const ONE = 'Author One <one@example.com>';
const TWO = 'Author Two <two@example.com>';

function emptyRepo() {
  const root = makeFolder();
  git(root, 'init', '--quiet', '--initial-branch=main');
  return root;
}

function gitAt(root: string, date: string, ...args: string[]) {
  const env = { ...process.env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  const who = ['-c', 'user.name=Merger', '-c', 'user.email=merger@example.com'];
  execFileSync('git', [...who, ...args], { cwd: root, env, stdio: 'pipe' });
}

function commit(root: string, date: string, author: string, subject: string, files = {}) {
  writeFiles(root, files);
  git(root, 'add', '--all');
  gitAt(root, date, 'commit', '--allow-empty', `--author=${author}`, `--message=${subject}`);
}

function teamRepo() {
  const root = emptyRepo();
  commit(root, '2025-02-01T10:00:00Z', ONE, 'Start', { 'src/old.js': numberedLines(900) });
  commit(root, '2025-03-05T09:00:00+0530', ONE, 'feat: a', { 'src/a.js': numberedLines(10) });
  commit(root, '2025-03-05T09:45:00+0530', ONE, 'fix(a): b (#7)', {
    'src/a.js': numberedLines(10, { 3: 'changed' }),
    'yarn.lock': numberedLines(5000),
  });
  git(root, 'mv', 'src/old.js', 'src/new.js');
  commit(root, '2025-03-05T10:10:00+0530', 'A. One <ONE@example.com>', 'Fixture: move');
  git(root, 'switch', '--quiet', '--create', 'topic');
  commit(root, '2025-03-06T23:30:00-0330', TWO, 'Test a', {
    'test/a.test.js': numberedLines(189),
    'logo.png': Buffer.from([0, 1]),
  });
  git(root, 'switch', '--quiet', 'main');
  gitAt(
    root,
    '2025-03-09T15:00:00Z',
    'merge',
    '--no-ff',
    '-m',
    'Merge pull request #8 from x/y',
    'topic',
  );
  return root;
}

const retroOf = (root: string, period = '7', state = makeFolder()) =>
  takeRetro(Project.open(root, state), parsePeriod(period), NOW);

describe('the figures', () => {
  it('count written work, whatever the settings of git, and change no byte', async () => {
    const root = teamRepo();
    git(root, 'config', 'diff.renames', 'false');
    git(root, 'config', 'color.ui', 'always');
    git(root, 'config', 'i18n.logOutputEncoding', 'UTF-16');
    const before = snapshot(root);
    const retro = await retroOf(root);

    expect(retro.metrics).toEqual({
      commits: 4,
      contributors: 2,
      pullRequests: 2,
      added: 200,
      removed: 1,
      testPercent: 95,
      fixPercent: 25,
      activeDays: 2,
      sessions: 2,
    });
    expect(retro.hours.flatMap((n, hour) => (n ? [[hour, n]] : []))).toEqual([
      [9, 2],
      [10, 1],
      [23, 1],
    ]);
    expect(retro.sessions).toMatchObject({ minutes: 70, deep: 1, medium: 0, short: 1 });
    expect(retro.hotspots[0]).toEqual({ path: 'src/a.js', commits: 2, lines: 12 });
    expect(retro.pullRequests).toMatchObject({
      sizes: { small: 1, medium: 1, large: 0, huge: 0 },
      medianLines: 96,
      largest: { lines: 189 },
    });
    expect(retro.contributors).toMatchObject([
      { name: 'A. One', commits: 3, areas: ['src/'], largestCommit: 'feat: a' },
      { name: 'Author Two', commits: 1, testPercent: 100 },
    ]);
    expect(snapshot(root)).toEqual(before);
    expect((await retroOf(root, '24h')).metrics).toMatchObject({ commits: 0, pullRequests: 1 });
  });

  it('follow .mailmap, and take no pull for a pull request', async () => {
    const root = emptyRepo();
    const date = '2025-03-09T10:00:00Z';
    commit(root, date, ONE, 'Map', { '.mailmap': `${ONE} <two@example.com>\n` });
    for (const subject of [
      "Merge branch 'main' into x",
      "Merge branch 'x' of host:r",
      "Merge branch 'x'",
    ]) {
      git(root, 'switch', '--quiet', '--force-create', 'side');
      commit(root, date, TWO, 'Work');
      git(root, 'switch', '--quiet', 'main');
      gitAt(root, date, 'merge', '--no-ff', '-m', subject, 'side');
    }
    expect((await retroOf(root)).metrics).toMatchObject({ contributors: 1, pullRequests: 1 });
  });

  it("leave out the lines at a shallow clone's edge, and say so", async () => {
    const clone = makeFolder();
    git(clone, 'clone', '--quiet', '--depth=1', `file://${teamRepo()}`, '.');
    const { metrics, notes } = await retroOf(clone);
    expect(metrics.added).toBe(0);
    expect(notes).toEqual([expect.stringContaining('shallow clone')]);
  });
});

describe('trends', () => {
  it('are against the last retro of the same period, and a repeat keeps them', async () => {
    const [root, state] = [teamRepo(), makeFolder()];
    expect((await retroOf(root, '7', state)).previous).toBeNull();
    commit(root, '2025-03-10T10:00:00Z', TWO, 'More');
    expect((await retroOf(root, '14', state)).previous).toBeNull();
    for (const period of ['7', '7D']) {
      expect(await retroOf(root, period, state)).toMatchObject({
        metrics: { commits: 5 },
        previous: { metrics: { commits: 4 } },
      });
    }
  });

  it('report a damaged record, and set it aside', async () => {
    const [root, state] = [makeRepo(), makeFolder()];
    const { folder } = Project.open(root, state);
    writeFiles(folder, { 'retros/7d.json': '{' });
    expect((await retroOf(root, '7', state)).notes[0]).toContain('is damaged');
    const [kept] = fs.readdirSync(join(folder, 'retros'));
    expect(kept).toContain('7d.json.damaged-');
    expect(fs.readFileSync(join(folder, 'retros', kept), 'utf8')).toBe('{');
    expect((await retroOf(root, '7', state)).notes).toEqual([]);
  });
});

describe('/retro', () => {
  const today = () => new Date().toISOString();

  it('keeps odd names on one line and as text, even on a detached HEAD', async () => {
    const root = emptyRepo();
    const files = { 'a\nb\t1\t2.js': 'x\n', __proto__x: 'x\n', '日本 語/é.js': 'x\n' };
    commit(root, today(), '山田\x1b[2J|%s <__proto__>', '3\t4\tfake.js', files);
    commit(root, today(), 'constructor <>', 'Second');
    git(root, 'switch', '--quiet', '--detach');
    const host = await hostIn(root);
    const text = await host.run('/retro 24h --no-narrative');

    expect(text).toContain('the last 24 hours on main and detached HEAD');
    expect(text).toContain('山田^[[2J|%s <__proto__>');
    expect(text).toMatch(/a\^Jb\^I1\^I2\.js +1 +1\n/);
    expect(text).not.toContain('\x1b');
    const { metrics, hotspots } = JSON.parse(await host.run('/retro --json --no-narrative'));
    expect(metrics).toMatchObject({ commits: 2, contributors: 2, added: 3 });
    expect(hotspots.map(({ path }) => path).sort()).toEqual(Object.keys(files).sort());
  });

  it('adds a narrative from figures that hold no address, and stands without one', async () => {
    const model = await startScriptedModel(['A steady week.', { status: 402 }]);
    onTestFinished(() => model.close());
    const root = makeRepo({ 'a.js': 'x\n' });
    const host = await hostIn(root, { baseUrl: model.url });
    expect(await host.run('/retro')).toMatch(/Commits +1\n[\s\S]*A steady week\.$/);
    expect(JSON.stringify(model.requests)).toContain('a.js');
    expect(JSON.stringify(model.requests)).not.toContain('@example.com');

    git(root, 'commit', '--quiet', '--allow-empty', '--message=More');
    expect(await host.run('/retro')).toMatch(/Commits +2 +1 +↑ 1\n[\s\S]*There is no narrative/);
    expect(await (await hostIn(root)).run('/retro')).toContain('No model is set up.');
  });

  it('answers bad input plainly', async () => {
    expect(await (await hostIn(makeFolder())).run('/retro')).toContain('is not a git repository');
    const host = await hostIn(emptyRepo());
    expect(await host.run('/retro')).toContain('has no commits yet');
    for (const period of ['0', 'week', '1.5', '3651', '""']) {
      expect(await host.run(`/retro ${period}`)).toContain('is not a period');
    }
    expect(await host.run('/retro 7 14')).toContain('"14" is one word too many');
    expect(await host.run('/retro --jsn')).toMatch(/^Unknown option '--jsn'\.\nUse: \/retro/);
  });
});
