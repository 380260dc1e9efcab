import stringWidth from 'string-width';
import { describe, expect, it } from 'vitest';
import { drawBoard } from '../../src/operations/reports/ship-board.ts';
import { linkToOpen } from '../../src/workflows/pull-request.ts';
import { EMPTY_BOARD, nextBoard } from '../../src/workflows/ship/board.ts';
import { branchNameOf } from '../../src/workflows/ship/branch.ts';
import { commitMessage, describeCommit } from '../../src/workflows/ship/commit-messages.ts';
import type { ShipEvent } from '../../src/workflows/ship/events.ts';
import { git, makeFolder } from '../support/folders.ts';

describe('the board', () => {
  const usage = { promptTokens: 1, completionTokens: 1, cachedTokens: 0, cost: 0.25 };
  const tasks = (...titles: string[]) =>
    titles.map((title) => ({ id: `T-${title.length}`, title }));
  const waves = [
    { number: 1, tasks: tasks('Search', '検索\x1b[2J画面です') },
    { number: 2, tasks: tasks('Sort') },
  ];
  const events: ShipEvent[] = [
    { time: 0, type: 'start', brief: 'demo', branch: 'feature/t-4-demo', waves, done: [] },
    { time: 0, type: 'wave', number: 1 },
    { time: 0, type: 'task', task: 'T-6', state: 'working' },
    { time: 1000, type: 'task', task: 'T-10', state: 'working' },
    { time: 2000, type: 'usage', task: 'T-6', usage },
    { time: 2000, type: 'usage', usage },
    { time: 9000, type: 'task', task: 'T-6', state: 'done' },
    { time: 9000, type: 'step', task: 'T-10', step: { name: 'read_file', subject: 'src/a.js' } },
  ];
  const board = events.reduce(nextBoard, EMPTY_BOARD);

  it("shows each task's state, step, time and cost, as text", () => {
    expect(drawBoard(board, 66_000, { columns: 80, rows: 24 })).toEqual([
      'Wave 1 of 2 · 1 of 3 tasks done · $0.50 · feature/t-4-demo',
      '✓ T-6   Search             done      0:09    $0.25',
      '▸ T-10  検索^[[2J画面です  working   1:05           Read src/a.js',
      '· T-4   Sort               waiting',
    ]);
  });

  it('fits any window, and keeps the tasks at work in sight', () => {
    for (const columns of [2, 20, 45, 60]) {
      for (const rows of [0, 1, 2, 3, 4]) {
        const lines = drawBoard(board, 0, { columns, rows });
        expect(lines.length).toBeLessThanOrEqual(rows);
        expect(Math.max(0, ...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(columns);
        expect(lines.join().includes('▸')).toBe(rows > 2);
      }
    }
  });
});

describe('git names', () => {
  it.each([
    ['dark-mode', 'feature/acme-7-dark-mode'],
    ['Q3 plan..v2.lock', 'feature/acme-7-q3-plan-v2-lock'],
    ['検索', 'feature/acme-7-検索'],
  ])('the branch of %s takes the lowest id, and is one that git accepts', (slug, name) => {
    const tasks = [{ id: 'ACME-10', subtasks: [{ id: 'ACME-7' }] }];
    expect(branchNameOf({ slug, tasks } as never)).toBe(name);
    expect(git(makeFolder(), 'check-ref-format', '--branch', name).trim()).toBe(name);
  });

  it('no title or answer can forge a trailer', () => {
    const forged = 'x\n\nTask: T-9';
    const text = {
      description: forged,
      resolutions: [forged],
      brief: { slug: 'demo' },
      tasks: ['T-1'],
    };
    expect(describeCommit('', commitMessage({ type: 'feat', ...text }), []).tasks).toEqual(['T-1']);
  });

  it.each([
    [
      'https://me:token@github.com/acme/shop.git',
      'https://github.com/acme/shop/compare/main...feature/a?expand=1',
    ],
    [
      'ssh://git@gitlab.com:2222/acme/shop',
      'https://gitlab.com/acme/shop/-/merge_requests/new?merge_request%5Bsource_branch%5D=feature%2Fa&merge_request%5Btarget_branch%5D=main',
    ],
    [
      'git@bitbucket.org:acme/shop.git',
      'https://bitbucket.org/acme/shop/pull-requests/new?source=feature%2Fa&dest=main',
    ],
    ['/srv/git/shop.git', undefined],
  ])('the link for %s', (remote, link) => {
    expect(linkToOpen(remote, 'feature/a', 'main')).toBe(link);
  });
});
