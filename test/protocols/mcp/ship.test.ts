import { cpSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { REVIEWER_PROMPT } from '../../../src/workflows/code-review/prompts.ts';
import { WORKER_PROMPT } from '../../../src/workflows/ship/prompts.ts';
import { EXAMPLE_WORKERS } from '../../ship/example-workers.ts';
import {
  changedOnBranch,
  identify,
  NO_BAD,
  onBranch,
  playing,
  repoWith,
  statusOf,
  subjects,
} from '../../ship/support.ts';
import { write } from '../../support/agent.ts';
import { git, makeRepo } from '../../support/folders.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';
import { serveIn, type TestOptions } from './client.ts';

async function shipServerIn(root: string, { settings, ...options }: TestOptions = {}) {
  const checks = { commands: [NO_BAD] };
  const served = await serveIn(root, { yes: true, settings: { checks, ...settings }, ...options });
  const { data, text } = served;

  async function until(isReached: (status) => boolean) {
    for (;;) {
      const status = await data('ship_status', { wait: 1 });
      if (isReached(status)) return status;
      if (status.state !== 'running') throw new Error(status.report);
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }

  /** Waits for that many assignments, and takes them, in the order of their names. */
  async function take(amount = 1) {
    const { assignments } = await until((status) => status.assignments.length === amount);
    const sorted = assignments.toSorted((a, b) => a.name.localeCompare(b.name));
    return Promise.all(
      sorted.map(async (row) => {
        const own = { assignment: row.id };
        return {
          ...row,
          own,
          told: await text('take_assignment', own),
          write: (filepath: string, content: string) =>
            text('write_file', { filepath, content, ...own }),
          read: (filepath: string) => text('read_file', { filepath, ...own }),
          finish: (answer = 'Done.', more = {}) =>
            text('finish_assignment', { answer, ...own, ...more }),
        };
      }),
    );
  }
  return { ...served, take, end: () => until(({ state }) => state !== 'running'), until };
}

it('with no key, has several outside workers build at once, each in its own fork', async () => {
  const root = repoWith([{ body: 'Make the first.' }, {}]);
  const { data, take, end, refusal, text, current } = await shipServerIn(root);
  expect(await data('start_ship', { brief: 'demo' })).toMatchObject({ crew: 'client' });
  const [one, two] = await take(2);
  expect(one).toMatchObject({ kind: 'build', name: 'T-1', worker: 'task-executor' });
  for (const part of [WORKER_PROMPT, 'The whole idea.', 'Make the first.', one.id]) {
    expect(one.told).toContain(part);
  }

  await Promise.all([one.write('one.txt', '1\n'), two.write('two.txt', 'bad\n')]);
  expect(await refusal('read_file', { filepath: 'one.txt', ...two.own })).toContain('not exist');
  const stray = { filepath: 'stray.txt', content: '' };
  expect(await refusal('write_file', stray)).toContain('needs `assignment`');
  expect(await refusal('start_ship', { brief: 'demo' })).toContain('already under way');
  await Promise.all([one.finish(), two.finish('It all passes.')]);
  expect(await refusal('write_file', { ...stray, ...one.own })).toContain('it was finished');

  const [repair] = await take();
  expect(repair).toMatchObject({ kind: 'repair', name: 'T-2' });
  expect(repair.told).toMatch(/Your task is T-2.*It all passes.*checks fail/s);
  await repair.read('two.txt');
  await repair.write('two.txt', '2\n');
  await repair.finish();

  expect(await end()).toMatchObject({ state: 'shipped', assignments: [] });
  expect(changedOnBranch(root)).toEqual(['one.txt', 'two.txt']);
  expect(onBranch(root, 'two.txt')).toBe('2\n');
  expect([statusOf(root, 1), current()]).toEqual(['done', undefined]);
  expect(await text('write_file', stray)).toContain('Created');
});

it('has an outside reviewer look but not touch, and its findings fixed', async () => {
  const root = repoWith([{}]);
  const { data, take, end, refusal } = await shipServerIn(root, {
    settings: { ship: { reviewLines: 0 } },
  });
  await data('start_ship', { brief: 'demo' });
  const [build] = await take();
  await build.write('a.js', 'query(input);\n');
  await build.finish();

  const [review] = await take();
  expect(review).toMatchObject({ kind: 'review', worker: 'wave-reviewer' });
  expect(review.told).toContain(REVIEWER_PROMPT);
  expect(review.told).toContain('1 +query(input);');
  expect(await review.read('a.js')).toContain('query(input)');
  const edit = { filepath: 'b.js', content: '', ...review.own };
  expect(await refusal('write_file', edit)).toContain('The tools are search_codebase, read_file.');
  await review.finish('Looks risky.');

  const [again] = await take();
  expect(again.told).toMatch(/query\(input\).*Looks risky.*could not be read/s);
  const finding = { category: 'sql-safety', path: 'a.js', line: 1, problem: 'It is injected.' };
  await again.finish(JSON.stringify({ findings: [finding] }));

  const [fix] = await take();
  expect(fix.told).toContain('a.js:1 (sql-safety): It is injected.');
  await fix.read('a.js');
  await fix.write('a.js', 'query(safe(input));\n');
  await fix.finish();
  await (await take())[0].finish('Out of time.', { gave_up: true });
  // With no second look, the finding stands, and gets its last round.
  await (await take())[0].finish('It is already fixed.');
  const [simplify] = await take();
  expect(simplify).toMatchObject({ kind: 'simplify', worker: 'wave-reviewer' });
  await simplify.finish();

  expect((await end()).report).toContain('not reviewed: Its reviewer gave up: Out of time.');
  expect(subjects(root).at(-1)).toBe('fix(t-1): address review findings');
});

it('blocks a task whose worker gives up or only claims to be done', async () => {
  const root = repoWith([{}, {}]);
  const { data, take, end } = await shipServerIn(root);
  await data('start_ship', { brief: 'demo' });
  const [one, two] = await take(2);
  await one.write('half.txt', 'half\n');
  await Promise.all([one.finish('No API.', { gave_up: true }), two.finish('Built it.')]);
  const { state, report } = await end();
  expect(state).toBe('blocked');
  expect(report).toMatch(/gave up: No API\..*kept in draft.*changed nothing/s);
  expect(subjects(root)).toEqual([]);
});

it('sends a task back to an outside worker until it has what it names', async () => {
  const root = repoWith([{ body: 'Create a.txt and b.txt.' }]);
  const { data, take, end } = await shipServerIn(root);
  await data('start_ship', { brief: 'demo' });
  const [first] = await take();
  await first.write('a.txt', 'a\n');
  await first.finish('STATUS: NOT FINISHED: out of time');

  const [second] = await take();
  expect(second).toMatchObject({ kind: 'build', name: 'T-1' });
  expect(second.told).toMatch(/said: out of time.*do not exist: b\.txt\./s);
  await second.write('b.txt', 'b\n');
  await second.finish('STATUS: FINISHED');
  expect([(await end()).state, changedOnBranch(root)]).toEqual(['shipped', ['a.txt', 'b.txt']]);
});

it('stops with its server, and resumes in another without redoing what landed', async () => {
  const root = repoWith([{}, { after: [1] }]);
  const first = await shipServerIn(root);
  await first.data('start_ship', { brief: 'demo' });
  const [one] = await first.take();
  await one.write('one.txt', '1\n');
  await one.finish();
  const [cutOff] = await first.take();
  await first.offer.close();
  expect((await first.data('stop_ship')).state).toBe('interrupted');

  const second = await shipServerIn(root, { home: first.home });
  expect(await second.refusal('start_ship', { brief: 'demo' })).toContain('already exists');
  await second.data('start_ship', { resume: true });
  const [two] = await second.take();
  expect(await second.refusal('take_assignment', cutOff.own)).toContain('no assignment');
  await two.write('two.txt', '2\n');
  await two.finish();
  expect((await second.end()).state).toBe('shipped');
  expect(subjects(root)).toEqual(['feat(t-1): build part 1', 'feat(t-2): build part 2']);
});

it("answers none of a worker's permission questions without --yes", async () => {
  const { data, take, refusal } = await shipServerIn(repoWith([{}]), { yes: false });
  await data('start_ship', { brief: 'demo' });
  const [{ own }] = await take();
  const command = { command: 'git status', ...own };
  expect(await refusal('run_sandbox_command', command)).toContain('--yes');
});

it('says at once why a ship cannot start', async () => {
  const root = repoWith([{}]);
  const { refusal, text } = await shipServerIn(root);
  expect(await refusal('ship_status')).toContain('no ship');
  expect(await refusal('start_ship')).toContain('demo');
  expect(await refusal('start_ship', { brief: 'demo', crew: 'hamster' })).toContain('no API key');
  git(root, 'checkout', '--detach');
  expect(await refusal('start_ship', { brief: 'demo' })).toContain('HEAD is detached');
  expect(await text('read_file', { filepath: '.' })).toContain('.hamster/');
});

it("uses Hamster's own model when it has one", async () => {
  const otherwise = playing({ 'T-1': [write('one.txt', '1\n')] });
  const model = await startScriptedModel([], { otherwise });
  onTestFinished(() => model.close());
  const root = repoWith([{}]);
  const settings = { baseUrl: model.url, model: 'test/model' };
  const { data, end } = await shipServerIn(root, { settings });
  expect((await data('start_ship', { brief: 'demo' })).crew).toBe('hamster');
  expect(await end()).toMatchObject({ state: 'shipped', tasks: [{ id: 'T-1', state: 'done' }] });
  expect(onBranch(root, 'one.txt')).toBe('1\n');
});

it('ships the example brief, with its subtasks and its conflict', async () => {
  const root = identify(makeRepo());
  cpSync('examples/ship-brief', root, { recursive: true });
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', '--message=Example');
  const { data, text, until } = await shipServerIn(root);
  const done: string[] = [];

  async function work({ id: assignment, kind, name }) {
    const told = await text('take_assignment', { assignment });
    const part = /<request>.*only the subtask (\S+):/s.exec(told)?.[1] ?? name;
    const turn = kind === 'build' ? part : `${kind} ${name}`;
    const steps = EXAMPLE_WORKERS[turn] ?? [];
    for (const { name, args } of steps.flatMap((step) => step.calls ?? [])) {
      await text(name, { ...args, assignment });
    }
    const answer = steps.find((step) => typeof step === 'string') ?? '{"findings": []}';
    await text('finish_assignment', { assignment, answer });
    done.push(turn);
  }

  let status = await data('start_ship', { brief: 'lending' });
  while (status.state === 'running') {
    await Promise.all(status.assignments.map(work));
    status = await until(({ state, assignments }) => state !== 'running' || assignments.length > 0);
  }
  expect(status.state).toBe('shipped');
  expect(status.report).toContain('I followed the spec');
  expect(done).toEqual(
    expect.arrayContaining(['LIB-5', 'LIB-6', expect.stringMatching(/^resolve/)]),
  );
  const routes = git(root, 'show', `${status.branch}:src/routes.js`);
  expect(routes).toContain("['books', 'overdue', 'search', 'stats']");
});
