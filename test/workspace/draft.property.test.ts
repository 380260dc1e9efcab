/** Two Hamster processes work in two drafts of one project, while the user saves files. */

import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { findFolders } from '../../src/config/folders.ts';
import { contentOf } from '../../src/draft/diff/file-diff.ts';
import { Draft } from '../../src/draft/draft.ts';
import { Project } from '../../src/draft/project.ts';
import { ExitCode } from '../../src/platform/errors.ts';
import { removeTree } from '../../src/platform/remove-tree.ts';
import { pendingPaths, shown } from '../support/drafts.ts';
import { makeFolder, saveByRename, snapshot, writeFiles } from '../support/folders.ts';
import { buildHamsterProcess, Hamster } from '../support/hamsters.ts';
import { countCases, seeded } from '../support/seeded.ts';
import { type File, ModelOfADraft, textOf } from './model-of-a-draft.ts';

const RUNS = seeded(5);

const PATHS = ['a', 'dir/b', 'dir/deep/c'];
const START: Record<string, File> = { a: [0, 0, 0], 'dir/b': [0, 0, 0], 'dir/deep/c': null };

const KINDS = [
  ...['edit', 'edit', 'edit', 'command', 'command', 'move', 'save', 'save', 'saveByRename'],
  ...['apply', 'apply', 'applyOne', 'applyBoth', 'discardOne', 'sync', 'undo', 'undo', 'redo'],
  'reopen',
];

const stepArbitrary = fc.record({
  // A new process costs as much as a whole sequence, so a kill is rare.
  kind: fc.oneof(
    { arbitrary: fc.constantFrom(...KINDS), weight: 199 },
    { arbitrary: fc.constant('kill'), weight: 1 },
  ),
  hamster: fc.nat(1),
  draft: fc.constantFrom(0, 0, 1),
  path: fc.constantFrom(...PATHS),
  other: fc.constantFrom(...PATHS),
  slot: fc.nat(2),
  /** 0 deletes the file. */
  value: fc.nat(5),
});

type Step = typeof stepArbitrary extends fc.Arbitrary<infer T> ? T : never;

const home = makeFolder();
let hamsters: Hamster[] = [];

beforeAll(async () => {
  const program = await buildHamsterProcess();
  hamsters = [new Hamster(program), new Hamster(program)];
});
afterAll(() => Promise.all(hamsters.map((hamster) => hamster.kill())));

function changed(file: File, { slot, value }: Step): File {
  return value === 0 ? null : (file ?? [0, 0, 0]).with(slot, value);
}

/** The model knows only files, so no command leaves a folder empty. The twin test covers those. */
const prune = (path: string) => `{ rmdir -p ${dirname(path)} 2>&- || true; }`;

class Trial {
  private readonly files = { ...START };
  private readonly root = makeFolder({ a: textOf(START.a), 'dir/b': textOf(START['dir/b']) });
  private readonly project = Project.open(this.root, findFolders({ HAMSTER_HOME: home }).state);
  private readonly drafts = [Draft.create(this.project), Draft.create(this.project)];
  private readonly models = this.drafts.map(() => new ModelOfADraft(this.files));

  constructor(
    private readonly flags: object,
    private readonly cases: ReturnType<typeof countCases<string>>,
  ) {}

  async edit(step: Step, model: ModelOfADraft) {
    const file = changed(model.shown(step.path), step);
    model.edit({ [step.path]: file });
    expect(await this.ask(step, 'edit', { [step.path]: textOf(file) ?? null })).toBeDefined();
  }

  /** Works from what the view shows, so a stale view gives a wrong result. */
  async command(step: Step, model: ModelOfADraft) {
    const { path, slot, value } = step;
    model.edit({ [path]: changed(model.shown(path), step) });
    const create = `mkdir -p ${dirname(path)}; [ -f ${path} ] || printf '${textOf([0, 0, 0])}' > ${path}`;
    const sed = `sed 's/slot ${slot} = .*/slot ${slot} = ${value}/' ${path} > t && mv t ${path}`;
    await this.run(step, value === 0 ? `! rm ${path} 2>&- || ${prune(path)}` : `${create}; ${sed}`);
  }

  async move(step: Step, model: ModelOfADraft) {
    const { path, other } = step;
    const file = model.shown(path);
    if (!file || path === other) return;
    model.edit({ [path]: null, [other]: file });
    await this.run(step, `mkdir -p ${dirname(other)} && mv ${path} ${other} && ${prune(path)}`);
  }

  save = (step: Step) => this.write(step, (text) => writeFiles(this.root, { [step.path]: text }));
  saveByRename = (step: Step) =>
    this.write(step, (text) => saveByRename(this.root, step.path, text));

  reopen = ({ hamster }: Step) => hamsters[hamster].do('close');
  kill = ({ hamster }: Step) => hamsters[hamster].kill();

  apply = (step: Step, model: ModelOfADraft) => this.agree(model.apply(PATHS), step, 'apply');
  undo = (step: Step, model: ModelOfADraft) => this.agree(model.step('undo'), step, 'undo');
  redo = (step: Step, model: ModelOfADraft) => this.agree(model.step('redo'), step, 'redo');

  async applyOne(step: Step, model: ModelOfADraft) {
    if (!model.pending[step.path]) return;
    await this.agree(model.apply([step.path]), step, 'apply', [step.path]);
  }

  /** Two applies at once must come out as they would one after the other, in either order. */
  async applyBoth(step: Step) {
    const applied = await Promise.all(
      [0, 1].map((draft) => this.ask({ ...step, draft, hamster: draft ^ step.hamster }, 'apply')),
    );
    const text = (entry) =>
      entry.kind === 'absent' ? undefined : `${contentOf(this.project.blobs, entry)}`;
    const written = applied.map((result) =>
      result?.writes.map(({ path, before, after }) => [path, text(before), text(after)]).sort(),
    );
    const explains = (order: number[]) => {
      const files = { ...this.files };
      return order.every((draft) => {
        const writes = this.models[draft].rehearseApply(files);
        const expected =
          writes &&
          Object.entries(writes).map(([path, w]) => [path, textOf(w.before), textOf(w.after)]);
        return isDeepStrictEqual(written[draft], expected);
      });
    };
    const order = [0, 1].map((first) => [first, 1 - first]).find(explains);
    expect(order, JSON.stringify(written)).toBeDefined();
    for (const draft of order) this.models[draft].apply(PATHS);
  }

  async discardOne(step: Step, model: ModelOfADraft) {
    if (!model.pending[step.path]) return;
    model.discard([step.path]);
    await this.agree(true, step, 'discard', [step.path]);
  }

  async sync(step: Step, model: ModelOfADraft) {
    model.sync();
    await this.agree(true, step, 'sync');
  }

  async take(step: Step) {
    await this[step.kind](step, this.models[step.draft]);

    const onDisk = Object.entries(snapshot(this.root)).filter(([, what]) => what !== 'folder');
    const expected = PATHS.filter((path) => this.files[path]);
    expect(onDisk).toEqual(expected.map((path) => [path, `644 ${textOf(this.files[path])}`]));
    for (const [index, model] of this.models.entries()) {
      const draft = this.drafts[index];
      expect([pendingPaths(draft), PATHS.map((path) => shown(draft, path))]).toEqual([
        Object.keys(model.pending),
        PATHS.map((path) => textOf(model.shown(path))),
      ]);
    }
  }

  async end() {
    await Promise.all(hamsters.map((hamster) => hamster.do('close')));
    [this.root, this.project.folder].forEach(removeTree);
  }

  private write(step: Step, put: (text: string) => void) {
    const file = changed(this.files[step.path] ?? null, step);
    this.files[step.path] = file;
    if (file) put(textOf(file) as string);
    else fs.rmSync(join(this.root, step.path), { force: true });
  }

  /** The action's result, or undefined on a conflict. */
  private async ask({ hamster, draft }: Step, action: string, argument?: unknown) {
    const place = { root: this.root, home, flags: this.flags, id: this.drafts[draft].id };
    const { value, ...failure } = await hamsters[hamster].ask(action, place, argument);
    if (failure.error?.exitCode !== ExitCode.conflict) expect(failure).toEqual({});
    this.cases.reach(value?.writes?.length > 0 ? `${action} wrote` : action);
    return value;
  }

  private async agree(succeeds: boolean, step: Step, action: string, argument?: unknown) {
    expect((await this.ask(step, action, argument)) !== undefined).toBe(succeeds);
  }

  private async run(step: Step, command: string) {
    expect(await this.ask(step, 'run', command)).toMatchObject({ code: 0, output: '' });
  }
}

it.each([
  ['a clone on the host', { runner: 'host', view: { kind: 'clone' } }],
  ['the best view and runner here', {}],
])(
  'agrees with an in-memory model for any mix of edits, commands, saves, applies and undos, in %s',
  async (name, flags) => {
    let finished = 0;
    const cases = countCases<string>('apply wrote', 'run');
    const sequence = fc.array(stepArbitrary, { minLength: 10, maxLength: 30, size: 'max' });
    const property = fc.asyncProperty(sequence, async (steps) => {
      const trial = new Trial(flags, cases);
      try {
        for (const step of steps) await trial.take(step);
      } catch (error) {
        // Shrinking takes a while, and a race may not show again.
        process.stderr.write(`${JSON.stringify(steps)}\n${error}\n`);
        throw error;
      } finally {
        await trial.end();
      }
      if (++finished % 50 === 0) process.stderr.write(`${finished} sequences in ${name}\n`);
    });
    await fc.assert(property, RUNS);
    cases.expectEachReached();
  },
  RUNS.numRuns * 10_000,
);
