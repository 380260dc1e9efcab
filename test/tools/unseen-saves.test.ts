import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { buildReview } from '../../src/workspace/review.ts';
import { agentIn, call, patch, read, shell, write } from '../support/agent.ts';
import { shown } from '../support/drafts.ts';
import { makeFolder, numberedLines, readText, writeFiles } from '../support/folders.ts';
import { countCases } from '../support/seeded.ts';

const lines = (replaced = {}) => numberedLines(30, replaced);
const rewrite = (text: string) => shell(`cat > f <<'END'\n${text}END`);
const sed = (script: string) => shell(`sed '${script}' f > new && mv new f`);

/** The model has read `f`, and the user has saved line 25 since. */
async function afterUnseenSave() {
  const root = makeFolder({ f: lines() });
  const agent = await agentIn(root);
  await agent.use(read('f'));
  writeFiles(root, { f: lines({ 25: 'mine' }) });
  return { root, agent };
}

type Agent = Awaited<ReturnType<typeof agentIn>>;

const BETWEEN = {
  patch: (agent: Agent, line: number) => agent.use(patch('f', `line ${line}\n`, 'own\n')),
  sed: (agent: Agent, line: number) => agent.use(sed(`s/^line ${line}$/own/`)),
  window: (agent: Agent) => agent.use(read('f', { end_line: 3 })),
  sync: ({ workspace }: Agent) => workspace.sync(),
  apply: ({ workspace }: Agent) => workspace.apply(),
  undoAndRedo: ({ workspace }: Agent) => workspace.step('undo').then(() => workspace.step('redo')),
};

async function rewriteAfter(saveAt: number, steps: (keyof typeof BETWEEN)[]) {
  const root = makeFolder({ f: lines() });
  const agent = await agentIn(root);
  const save = () => writeFiles(root, { f: readText(root, 'f').replace('line 25', 'mine') });
  const own: Record<number, string> = {};

  await agent.use(read('f'));
  for (const [index, step] of steps.entries()) {
    const line = 2 * index + 3;
    if (index === saveAt) save();
    if (step === 'patch' || step === 'sed') own[line] = 'own';
    await BETWEEN[step](agent, line);
  }
  save();

  await agent.use(rewrite(lines({ ...own, 1: 'rewritten' })));
  await agent.workspace.apply();
  expect(readText(root, 'f')).toBe(lines({ ...own, 1: 'rewritten', 25: 'mine' }));
}

describe('a save that the model has not seen', () => {
  it('survives a rewrite from memory, whatever happens in between', async () => {
    const step = fc.constantFrom(...(Object.keys(BETWEEN) as (keyof typeof BETWEEN)[]));
    const afterSave = countCases(...Object.keys(BETWEEN));
    const property = fc.asyncProperty(fc.nat(4), fc.array(step, { maxLength: 5 }), (at, steps) => {
      for (const name of steps.slice(at)) afterSave.reach(name);
      return rewriteAfter(at, steps);
    });
    await fc.assert(property, { seed: 3, numRuns: 40 });
    afterSave.expectEachReached();
  });

  it.each([
    ['first change', []],
    ['later change', [patch('f', 'line 1\n', 'own\n')]],
  ])("is a conflict when a command's %s writes over it", async (_which, earlier) => {
    const { agent } = await afterUnseenSave();
    await agent.use(...earlier, rewrite(lines({ 1: 'own', 25: 'from memory' })));
    await expect(agent.workspace.apply()).rejects.toMatchObject({ exitCode: 3 });
  });

  it('is no conflict when a command changes the line beside it', async () => {
    const { root, agent } = await afterUnseenSave();
    await agent.use(sed('s/line 24/own/'));
    await agent.workspace.apply();
    expect(readText(root, 'f')).toBe(lines({ 24: 'own', 25: 'mine' }));
  });

  it('may be changed by a command once the model has read those lines', async () => {
    const { root, agent } = await afterUnseenSave();
    await agent.use(read('f', { start_line: 20 }), sed('s/mine/improved/'));
    await agent.workspace.apply();
    expect(readText(root, 'f')).toBe(lines({ 25: 'improved' }));
  });

  it("does not become the draft's own change, so the user can still take it back", async () => {
    const { root, agent } = await afterUnseenSave();
    await agent.use(sed('s/line 2$/own/'));
    expect((await buildReview(agent.workspace)).files).toMatchObject([{ added: 1, removed: 1 }]);
    writeFiles(root, { f: lines() });
    await agent.workspace.apply();
    expect(readText(root, 'f')).toBe(lines({ 2: 'own' }));
  });

  it('goes along with a file that a command moves', async () => {
    const { root, agent } = await afterUnseenSave();
    await agent.use(shell('mv f g'));
    await agent.workspace.apply();
    expect(readText(root, 'g')).toBe(lines({ 25: 'mine' }));
  });

  it('keeps a patched file from being deleted until it is read again', async () => {
    const { agent } = await afterUnseenSave();
    const remove = call('write_file', { filepath: 'f', delete: true });
    const steps = [patch('f', 'line 1\n', 'own\n'), write('g', lines({ 1: 'own' }))];
    expect(await agent.use(...steps, remove)).toContain('has edits that you have not seen');
    expect(await agent.use(read('f'), remove)).toBe('Deleted f.');
  });
});

it('lets a command make a change again after the user undid it', async () => {
  const agent = await agentIn(makeFolder({ f: lines() }));
  await agent.use(read('f'), patch('f', 'line 2\n', 'own\n'));
  await agent.workspace.step('undo');
  await agent.use(sed('s/line 2$/own/'));
  expect(shown(agent.draft, 'f')).toBe(lines({ 2: 'own' }));
});
