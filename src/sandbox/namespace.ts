/**
 * A user, mount and network namespace that a draft's commands share on Linux. A shell holds it
 * open and mounts overlays in it, since the bubblewrap of Ubuntu 24.04 has no `--overlay`.
 */

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { HamsterError } from '../platform/errors.ts';
import { layOutMounts, mergedFolderOf, type Overlay } from './overlays.ts';
import { requireProgram, SYSTEM_PATH } from './programs.ts';
import { Queue } from './queue.ts';
import { quoteWord } from './runners/shell.ts';

const DONE = 'hamster-done';
/** Bubblewrap rather than `unshare`: it raises the loopback, and one AppArmor profile covers all. */
const HOLDER_ARGUMENTS = [
  ...['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL'],
  ...['--unshare-net', '--dev-bind', '/', '/', '--die-with-parent', '--', '/bin/sh'],
];

export class Namespace {
  private readonly holder: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly closed: Promise<unknown>;
  private readonly mounted = new Map<string, boolean>();
  private readonly answers = new Queue();
  private errors = '';
  private pid = '';

  /** `prepare` runs while the holder starts, and names overlays. `mount` tells how each fared. */
  static async open(prepare?: () => Promise<readonly Overlay[]>): Promise<Namespace> {
    const namespace = new Namespace();
    try {
      const overlays = (await prepare?.()) ?? [];
      [namespace.pid = ''] = await namespace.ask(`echo $$; ${layOutMounts(overlays)}`);
      namespace.noteMounted(overlays);
    } catch (error) {
      await namespace.close();
      throw error;
    }
    return namespace;
  }

  private constructor() {
    // A session of its own keeps Ctrl-C from it. It ends with its input, and so with Hamster.
    this.holder = spawn(requireProgram('bwrap'), HOLDER_ARGUMENTS, {
      cwd: '/',
      env: { PATH: `${SYSTEM_PATH}:${process.env.PATH}`, LC_ALL: 'C' },
      detached: true,
    });
    this.lines = createInterface({ input: this.holder.stdout })[Symbol.asyncIterator]();
    this.closed = new Promise((resolve) => this.holder.on('close', resolve));
    const noteError = (error: unknown): void => {
      this.errors += String(error);
    };
    this.holder.on('error', noteError).stderr.on('data', noteError);
    // If the holder is gone, its own error says why.
    this.holder.stdin.on('error', () => {});
  }

  /** Mounts those overlays that were not tried before, and returns all of them that are mounted. */
  async mount<T extends Overlay>(overlays: readonly T[]): Promise<T[]> {
    const fresh = overlays.filter(({ folder }) => !this.mounted.has(folder));
    if (fresh.length > 0) await this.ask(layOutMounts(fresh));
    this.noteMounted(fresh);
    return overlays.filter(({ folder }) => this.mounted.get(folder));
  }

  /** Makes an overlay forget the names that it has looked up, but for those in use. */
  async forgetNames(overlay: Overlay): Promise<void> {
    await this.ask(`mount -n -c -o remount overlay ${quoteWord(mergedFolderOf(overlay))}`);
  }

  /** What the holder and its mounts have complained of. */
  get complaint(): string {
    return this.errors.trim().split('\n')[0] ?? '';
  }

  /** Where this process finds `path` of the namespace. `realpath` does not work there. */
  reach(path: string): string {
    return `/proc/${this.pid}/root${path}`;
  }

  /** The words that run a program in the namespace: on its loopback, or on the host's network. */
  enter(network: 'own' | 'host'): string[] {
    const parts = network === 'own' ? ['--user', '--mount', '--net'] : ['--user', '--mount'];
    const target = ['--target', this.pid, '--preserve-credentials'];
    return [requireProgram('nsenter'), ...target, ...parts, '--'];
  }

  /** The mounts go with the last process in the namespace. */
  async close(): Promise<void> {
    this.holder.stdin.end();
    await this.closed;
  }

  /** An overlay is a device of its own, which a bare mount point is not. */
  private noteMounted(overlays: readonly Overlay[]): void {
    for (const overlay of overlays) {
      const { dev } = fs.statSync(this.reach(mergedFolderOf(overlay)));
      this.mounted.set(overlay.folder, dev !== fs.statSync(overlay.folder).dev);
    }
  }

  /** Has the holder run `script`, and returns the lines that it printed. */
  ask(script: string): Promise<string[]> {
    this.holder.stdin.write(`${script}; echo ${DONE}\n`);
    // Answers come in the order of the questions.
    return this.answers.add(() => this.readAnswer());
  }

  private async readAnswer(): Promise<string[]> {
    const answer: string[] = [];
    for (let line = await this.lines.next(); !line.done; line = await this.lines.next()) {
      if (line.value === DONE) return answer;
      answer.push(line.value);
    }
    await this.closed;
    throw new HamsterError(this.complaint || 'bwrap ended without a word.', {
      hint: 'Run `hamster doctor` to see what this system lacks.',
    });
  }
}
