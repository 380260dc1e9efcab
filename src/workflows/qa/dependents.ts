/** Which files a change can reach through imports. It goes by text, and errs towards too many. */

import { posix } from 'node:path';
import type { Tree } from '../../checks/check.ts';
import { SOURCE_FILE, TEST_PATH } from '../../checks/weakened-tests.ts';
import type { Codebase } from '../../lsp/importers.ts';
import { findImporters, outlineOf } from '../../lsp/importers.ts';

/** Named as a runner would look for it, unlike the fixtures and support files beside it. */
const TEST_FILE = /[._-](test|spec)\.\w+$|(^|\/)test[_-][^/]*\.(py|[cm]?js)$|Tests?\.\w+$/;
const NOT_PRODUCT = /\.d\.[cm]?ts$|[.-]config\.\w+$|(^|\/)(\.|(setup|__init__)\.py$)/;

const STARTS_PROGRAMS =
  /\b(child_process|execa|subprocess|pexpect|pytester|os\.system|Bun\.spawn)\b/;

export function isTestFile(path: string): boolean {
  return SOURCE_FILE.test(path) && TEST_FILE.test(path);
}

/** Code that one would expect a test to run. */
export function isProductCode(path: string): boolean {
  return SOURCE_FILE.test(path) && !TEST_PATH.test(path) && !NOT_PRODUCT.test(path);
}

/** Files import only their own language. */
export function languageOf(path: string): string {
  return posix.extname(path).replace(/^\.([cm]?[jt]sx?|vue|svelte)$/, '.js');
}

export class ImportGraph {
  private readonly files: readonly string[];
  private readonly tree: Tree;
  private readonly codebases = new Map<string, Codebase>();
  private readonly importers = new Map<string, string[]>();

  constructor(files: readonly string[], tree: Tree) {
    this.files = files;
    this.tree = tree;
  }

  importersOf(path: string): string[] {
    if (!SOURCE_FILE.test(path) && languageOf(path) !== '.js') return [];
    let found = this.importers.get(path);
    if (!found) {
      const codebase = this.codebaseOf(languageOf(path));
      found = findImporters([{ path, before: '', after: codebase.read(path) }], codebase);
      this.importers.set(path, found);
    }
    return found;
  }

  /** The importers of `paths`, and theirs in turn, the nearest first. */
  *dependentsOf(paths: readonly string[]): Generator<string> {
    const reached = new Set(paths);
    for (const path of reached) {
      for (const importer of this.importersOf(path)) {
        if (!reached.has(importer)) yield importer;
        reached.add(importer);
      }
    }
  }

  /** Tests and their helpers that can reach any code with no import, by running it as a program. */
  filesThatStartPrograms(): string[] {
    return this.files
      .filter((path) => isTestFile(path) || (SOURCE_FILE.test(path) && TEST_PATH.test(path)))
      .filter((path) => STARTS_PROGRAMS.test(this.tree.read(path) ?? ''));
  }

  private codebaseOf(language: string): Codebase {
    let codebase = this.codebases.get(language);
    if (!codebase) {
      const read = (path: string): string => this.tree.read(path) ?? '';
      const paths = this.files.filter((path) => languageOf(path) === language);
      const outlines = new Map(paths.map((path) => [path, outlineOf(read(path))]));
      codebase = { outlines, read, hasFolderModules: language === '.go' };
      this.codebases.set(language, codebase);
    }
    return codebase;
  }
}
