import fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { frozenFolderOf, type KnownProject, locateProject } from '../config/known-projects.ts';
import { HamsterError, unlessMissing } from '../platform/errors.ts';
import { type FolderIdentity, identifyFolder, isSameFolder } from '../platform/folder-identity.ts';
import { Blobs } from './blobs.ts';
import { captureEntry, statOf, unlessUnreadable } from './disk.ts';
import { ABSENT, type Base, type Entry } from './entry.ts';
import { parentsOf } from './paths.ts';

/** The git root above `folder`, else that folder. */
export function findProjectRoot(folder: string): string {
  const start = fs.realpathSync.native(folder);
  for (let candidate = start; ; candidate = dirname(candidate)) {
    if (statOf(join(candidate, '.git'))) return candidate;
    if (dirname(candidate) === candidate) return start;
  }
}

/** The user's real folder. Only a transaction writes to it; everything here reads. */
export class Project {
  readonly root: string;
  /** Where Hamster keeps this project's drafts, blobs and conversations. */
  readonly folder: string;
  readonly blobs: Blobs;
  /** Itself, unless it is a frozen copy. Commands see either at the original's path. */
  readonly original: Project;
  /** The folder that was opened. A frozen copy has none, since only Hamster can move it. */
  private readonly identity: FolderIdentity | undefined;

  static open(folder: string, stateFolder: string): Project {
    return Project.known(locateProject({ state: stateFolder }, findProjectRoot(folder)));
  }

  static known({ root, folder, identity }: KnownProject): Project {
    return new Project(root, folder, identity);
  }

  private constructor(root: string, folder: string, identity?: FolderIdentity, original?: Project) {
    this.root = root;
    this.folder = folder;
    this.identity = identity;
    this.blobs = new Blobs(join(folder, 'blobs'));
    this.original = original ?? this;
  }

  /** A copy of this project that nothing will change. Its drafts are kept apart from the user's. */
  frozenAt(root: string): Project {
    return new Project(root, frozenFolderOf(this.folder), undefined, this);
  }

  /** The same files with other stored state, for a look at drafts that the project may adopt. */
  withStateIn(folder: string): Project {
    return new Project(this.root, folder, this.identity);
  }

  /**
   * A Hamster that runs on after its project has been renamed would take every file for deleted, or
   * would read and write those of another project that has come to the old path.
   */
  checkInPlace(): void {
    if (!this.identity) return;
    const found = identifyFolder(this.root);
    if (found && isSameFolder(found, this.identity)) return;
    throw new HamsterError(`The project that was at ${this.root} has been moved or replaced.`, {
      hint: 'Start Hamster again where the project is now. Its drafts are kept.',
    });
  }

  get isFrozen(): boolean {
    return this.original !== this;
  }

  fileOf(path: string): string {
    return join(this.root, path);
  }

  /** What the project holds at `path`, with its bytes stored. Nothing is seen through a link. */
  capture(path: string): Entry {
    this.checkInPlace();
    return this.blockingParent(path) ? ABSENT : captureEntry(this.blobs, this.fileOf(path));
  }

  /** The same, but unknown for a file that cannot be read or held. */
  tryCapture(path: string): Base {
    return unlessUnreadable(() => this.capture(path));
  }

  stat(path: string): fs.Stats | undefined {
    return this.blockingParent(path) ? undefined : statOf(this.fileOf(path));
  }

  /** The file or link that stands where `path` needs a folder, if there is one. */
  blockingParent(path: string): string | undefined {
    return parentsOf(path).find((parent) => statOf(this.fileOf(parent))?.isDirectory() === false);
  }

  /** Whether the disk takes `README` and `readme` for one file. */
  ignoresCase(): boolean {
    const names = fs.readdirSync(this.root);
    const name = names.find((candidate) => /[a-z]/i.test(candidate));
    if (!name) return false;
    const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
    return !names.includes(other) && statOf(this.fileOf(other)) !== undefined;
  }

  /** The checked-out branch, read without git, which may not be installed. */
  branch(): string | undefined {
    const dotGit = this.fileOf('.git');
    const pointer = statOf(dotGit)?.isFile() ? fs.readFileSync(dotGit, 'utf8') : '';
    const gitFolder = resolve(this.root, /^gitdir: (.+)$/m.exec(pointer)?.[1] ?? dotGit);
    const head = unlessMissing(() => fs.readFileSync(join(gitFolder, 'HEAD'), 'utf8'));
    return /^ref: refs\/heads\/(.+)$/m.exec(head ?? '')?.[1];
  }
}
