import { describe, expect, it } from 'vitest';
import { buildReview } from '../../src/workspace/review.ts';
import { agentIn, patch, shell } from '../support/agent.ts';
import { git, makeRepo, numberedLines, writeFiles } from '../support/folders.ts';

const lines = (replaced = {}) => numberedLines(30, replaced);

describe("throwing away the user's uncommitted work", () => {
  async function flaggedAfter(...steps: any[]) {
    const root = makeRepo({ edited: lines(), clean: 'clean\n' });
    git(root, 'config', 'user.name', 'Test');
    git(root, 'config', 'user.email', 'test@example.com');
    writeFiles(root, { edited: lines({ 30: 'mine' }), untracked: 'mine\n' });
    const agent = await agentIn(root);
    await agent.use(...steps);
    const { files } = await buildReview(agent.workspace);
    return files.filter(({ flags }) => flags.includes('uncommitted-work')).map(({ path }) => path);
  }

  it.each([
    ['git stash', ['edited']],
    ['git reset --hard', ['edited']],
    ['git clean -fd', ['untracked']],
    ['git stash && git stash pop', []],
    ['echo top | cat - edited > new && mv new edited', []],
    ['mv untracked moved && git rm -q clean', []],
  ])('by `%s` flags %j', async (command, paths) => {
    expect(await flaggedAfter(shell(command))).toEqual(paths);
  });

  it('stays flagged under later edits', async () => {
    expect(await flaggedAfter(shell('git stash'), patch('edited', 'line 1\n', 'draft\n'))).toEqual([
      'edited',
    ]);
  });
});

it('warns when the branch has changed since the draft began', async () => {
  const root = makeRepo({ a: '1' });
  const agent = await agentIn(root);
  await agent.use(patch('a', '1', '2'));
  git(root, 'switch', '-c', 'other');
  expect((await buildReview(agent.workspace)).warnings).toEqual([
    expect.stringContaining('began on main, and the project is now on other'),
  ]);
});

it('names ignored output at apply, and sets it aside at an undo that it may not match', async () => {
  const agent = await agentIn(makeRepo({ '.gitignore': 'dist/\n', a: '1' }));
  await agent.use(patch('a', '1', '2'), shell('mkdir dist && cp a dist/a'));
  expect((await agent.workspace.apply()).notes).toEqual([
    'Ignored output stays in the draft: dist/. Checks do not see it, and it is applied only by name: `hamster apply dist/`.',
  ]);

  await agent.workspace.step('undo');
  expect(await agent.use(shell('cat dist/a'))).toBe('2\n[exit 0]');
  await agent.workspace.step('undo');
  expect(agent.events).toContainEqual({
    type: 'notice',
    text: expect.stringContaining('may no longer match (dist/)'),
  });
  expect(await agent.use(shell('test -e dist/a'))).toBe('[exit 1]');
});
