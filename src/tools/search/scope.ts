import picomatch from 'picomatch';
import type { FileEntry } from '../../draft/entry.ts';
import { isGitPath } from '../../draft/paths.ts';
import { BUILT_IN_IGNORES } from '../../sandbox/ignored.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isHidden } from '../locate.ts';

/** The files that a search covers: the project less the changed paths, plus the changed files. */
export interface Scope {
  /** Ripgrep's arguments for walking the project. */
  walk: string[];
  /** A path that the walk printed, as a project path; undefined if it is out of scope. */
  admit(printed: string): string | undefined;
  pending: Map<string, FileEntry>;
}

export function scopeOf(workspace: Workspace, glob: string | undefined): Scope {
  const { project, changes } = workspace.draft;
  project.checkInPlace();
  const matchesGlob = globMatcher(glob);
  const isWanted = (path: string): boolean =>
    matchesGlob(path) && !isGitPath(path) && !isHidden(workspace, path);

  const pending = new Map<string, FileEntry>();
  for (const [path, { current }] of changes) {
    if (current.kind === 'file' && isWanted(path)) pending.set(path, current);
  }

  const skipped = project.stat('.git') ? ['.git'] : ['.git', ...BUILT_IN_IGNORES];
  const excluded = skipped.map((pattern) => `--glob=!${pattern}`);
  return {
    walk: ['--hidden', '--no-require-git', '--path-separator=/', ...excluded, ...byExtension(glob)],
    admit(printed) {
      const path = printed.replace(/^\.\//, '');
      return isWanted(path) && !changes.has(path) ? path : undefined;
    },
    pending,
  };
}

/** As in `.gitignore`: without a slash it matches at any depth, and a folder covers its files. */
function globMatcher(glob: string | undefined): (path: string) => boolean {
  if (!glob) return () => true;
  if (glob.startsWith('!')) {
    const isExcluded = globMatcher(glob.slice(1));
    return (path) => !isExcluded(path);
  }
  const bare = glob.replace(/\/+$/, '');
  const rooted = bare.includes('/') ? bare.replace(/^\.?\//, '') : `**/${bare}`;
  return bare === '.' || bare === ''
    ? () => true
    : picomatch([rooted, `${rooted}/**`], { dot: true });
}

/** Ripgrep's own `--glob` would override ignore files. A file type narrows the walk without that. */
function byExtension(glob: string | undefined): string[] {
  const pattern = /^(?:[^!].*\/)?(\*\.\w+)$/.exec(glob ?? '')?.[1];
  return pattern ? [`--type-add=wanted:${pattern}`, '--type=wanted'] : [];
}
