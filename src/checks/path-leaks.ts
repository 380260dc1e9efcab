/**
 * Where commands see the draft at another path than the project's, an absolute path can still lead
 * to the project's own version of a changed file. A check that may have followed one proves
 * nothing.
 */

import fs from 'node:fs';
import escapeStringRegexp from 'escape-string-regexp';
import { contentOf } from '../draft/diff/file-diff.ts';
import type { Changes } from '../draft/entry.ts';
import { isWithin } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { askGit, splitRecords } from '../platform/git.ts';
import { builtInExcludes, isRepository, Redirect, type Sandbox } from '../sandbox/index.ts';
import type { Check } from './check.ts';

/** Files that no check takes a path from. */
const PROSE = /\.(md|mdx|rst|log|patch|diff)$|(^|\/)(Dockerfile[^/]*|\.idea\/.*|\.vscode\/.*)$/i;

/** Prints where Python imports from, with the mappings of editable installs. */
const PRINT_IMPORT_PATHS = `
import glob, os, sys
for folder in sys.path:
    print(folder)
    for finder in glob.glob(os.path.join(glob.escape(folder), "_*editable*.py")):
        print(open(finder, errors="replace").read())
`;
const PROBE_TIMEOUT_MS = 20_000;

export class ProjectPathLeaks {
  private readonly project: Project;
  private readonly changes: Changes;
  private inFiles: Promise<string | undefined> | undefined;

  constructor(project: Project, changes: Changes) {
    this.project = project;
    this.changes = changes;
  }

  /** What may have led a check that has run to the project's code. */
  async find(
    check: Check,
    output: string,
    sandbox: Sandbox,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    if (this.changes.size === 0) return undefined;
    if (this.leadsToChange(check.command)) return 'its command';
    if (this.leadsToChange(output)) return 'its output';
    if (this.leadsToChange(await this.importPaths(check, sandbox, signal))) {
      return "Python's import path";
    }
    this.inFiles ??= this.searchFiles();
    return this.inFiles;
  }

  /** Whether `text` has the absolute path of a changed file, or of a folder above one. */
  private leadsToChange(text: string): boolean {
    const slashed = (path: string): string => path.replace(/\\+/g, '/');
    const root = escapeStringRegexp(slashed(this.project.original.root));
    const mentions = slashed(text).matchAll(
      new RegExp(`(?<![\\w.-])${root}(?![\\w.-])/?([^\\s"'\`:;,)*$]*)`, 'g'),
    );
    const named = new Set([...mentions].map(([, inside = '']) => inside.replace(/\/$/, '')));
    return [...named].some((inside) =>
      // An import may leave out the file's extension.
      [...this.changes.keys()].some(
        (path) => isWithin(path, inside) || path.startsWith(`${inside}.`),
      ),
    );
  }

  /** An interpreter outside the project, as Poetry's and Conda's are, is not redirected. */
  private async importPaths(check: Check, sandbox: Sandbox, signal: AbortSignal): Promise<string> {
    if (![...this.changes.keys()].some((path) => path.endsWith('.py'))) return '';
    const { output } = await sandbox.run({
      command: [check.python ?? 'python3', '-c', PRINT_IMPORT_PATHS],
      startFolder: check.folder,
      activity: undefined,
      isCheck: true,
      timeoutMs: PROBE_TIMEOUT_MS,
      signal,
    });
    signal.throwIfAborted();
    return output;
  }

  private async searchFiles(): Promise<string | undefined> {
    const { project, changes } = this;
    const pending = [...changes].map(([path, { current }]) => {
      const mode = current.kind === 'file' ? current.mode : 0;
      const read = (): Buffer =>
        current.kind === 'file' ? contentOf(project.blobs, current) : Buffer.alloc(0);
      return { path, mode, read };
    });
    const saved = (await filesNamingRoot(project))
      .filter((path) => !changes.has(path))
      .map((path) => {
        const read = (): Buffer => fs.readFileSync(project.fileOf(path));
        return { path, mode: project.stat(path)?.mode ?? 0, read };
      });

    const redirect = new Redirect(project.original.root, '/view');
    return [...pending, ...saved].find(({ path, mode, read }) => {
      if (PROSE.test(path)) return false;
      const content = read();
      const shown = Redirect.mayApply(path, mode) ? redirect.content(path, content) : undefined;
      return this.leadsToChange((shown ?? content).toString());
    })?.path;
  }
}

async function filesNamingRoot(project: Project): Promise<string[]> {
  const { root } = project.original;
  const spellings = [root, root.replaceAll('\\', '/'), root.replaceAll('\\', '\\\\')];
  const patterns = [...new Set(spellings)].flatMap((spelling) => ['-e', spelling]);
  const scope = isRepository(project, '')
    ? ['--untracked']
    : ['--no-index', '--', ...builtInExcludes()];
  const args = ['grep', '-lzIF', '--no-color', ...patterns, ...scope];
  return splitRecords(await askGit(project.root, args, { answers: [1] }));
}
