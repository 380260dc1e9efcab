/**
 * The command policy: whether a line may run at all, whatever the user has approved, and what an
 * approval of it has to cover.
 */

import { homedir } from 'node:os';
import { findShell } from '../runners/shell.ts';
import type { Shell } from '../runners/shell.ts';
import type { TracedCommand } from './actions.ts';
import { traceLine } from './actions.ts';
import { isAllowlisted } from './allowlist.ts';
import type { AllowlistScope } from './allowlist.ts';
import type { ShellAction } from './actions.ts';
import { DEEPEST_NESTING } from './actions.ts';
import { posix } from 'node:path';
import escapeStringRegexp from 'escape-string-regexp';

export interface JudgeOptions {
  isJail: boolean;
  /** The user's additions to the allowlist. */
  allowedPrograms: readonly string[];
  projectRoot: string;
  /** Where the command starts, relative to the project's root. By default, the root. */
  startFolder?: string;
  /** By default, the one that the runner will use. */
  shell?: Shell['kind'];
}

export interface JudgedCommand {
  /**
   * One simple command, normalised, with its assignments and redirections. When the rest of the
   * line decides what it runs, this is the whole line, so that a saved rule covers nothing else.
   */
  text: string;
  /**
   * The program that does the work: `npm` for `timeout 60 npm test`. Empty if there is none or it
   * is unknown.
   */
  program: string;
  isAllowlisted: boolean;
}

export type Judgement =
  { verdict: 'refuse'; reason: string } | { verdict: 'allow'; parts: JudgedCommand[] };

/** Linux passes no argument over 128 KiB to a shell. */
const LONGEST_LINE_BYTES = 100_000;

export async function judgeCommand(line: string, options: JudgeOptions): Promise<Judgement> {
  const flaw = findFlaw(line);
  if (flaw) return { verdict: 'refuse', reason: flaw };

  const { isJail, allowedPrograms, projectRoot, startFolder = '' } = options;
  const shell = options.shell ?? (isJail ? 'sh' : findShell().kind);
  const isPosix = shell === 'bash' || shell === 'sh';
  // CMD and PowerShell are close enough to be read for refusals, though never for the allowlist.
  const steps = traceLine(isPosix ? line : line.replaceAll('\\', '/'));
  const actions = steps.flatMap((step) => step.actions);

  const reason = actions.map((action) => reasonToRefuse(action, isJail)).find(Boolean);
  if (reason) return { verdict: 'refuse', reason };
  if (!isJail && actions.flatMap(textsOf).some(projectPathFinder(projectRoot, homedir()))) {
    return {
      verdict: 'refuse',
      reason: `Without a jail, ${projectRoot} is the real project and not the draft. Use relative paths.`,
    };
  }

  const wholeLine: JudgedCommand = { text: line.trim(), program: '', isAllowlisted: false };
  if (!isPosix) return { verdict: 'allow', parts: [wholeLine] };
  const scope = { allowedPrograms, startFolder: startFolder.replaceAll('\\', '/') };
  const parts = steps.map((step) => (runsUnknown(step) ? wholeLine : toPart(step, scope)));
  return { verdict: 'allow', parts: [...new Map(parts.map((part) => [part.text, part])).values()] };
}

function findFlaw(line: string): string | undefined {
  if (line.trim() === '') return 'The command is empty.';
  if (line.includes('\0')) return 'The command holds a NUL character, which no shell accepts.';
  if (Buffer.byteLength(line) <= LONGEST_LINE_BYTES) return undefined;
  return `The command is over ${LONGEST_LINE_BYTES} bytes long. Put long text in a file with write_file.`;
}

function runsUnknown({ actions }: TracedCommand): boolean {
  return actions.some(({ kind }) => kind === 'run-unknown');
}

function toPart({ text, actions }: TracedCommand, scope: AllowlistScope): JudgedCommand {
  const calls = actions.filter((action) => action.kind === 'call');
  const main = calls.find((call) => !call.isTransparent) ?? calls[0];
  return {
    text,
    program: main?.program ?? '',
    isAllowlisted: actions.every((action) => isAllowlisted(action, scope)),
  };
}
/* FORWARD */ export type { JudgedCommand as Part };

const ELEVATING = new Set(['sudo', 'sudoedit', 'su', 'doas', 'pkexec', 'run0', 'runas', 'gsudo']);
const DELETING = new Set(['rm', 'unlink', 'shred', 'del', 'erase', 'rd', 'remove-item']);
const CHANGING_RIGHTS = new Set(['chmod', 'chown', 'chgrp', 'icacls', 'takeown']);

/**
 * Why an action is never run, if it is not. The reason is worded for the model, and says what to do
 * instead.
 */
export function reasonToRefuse(action: ShellAction, isJail: boolean): string | undefined {
  if (action.kind === 'run-download') {
    return 'Running a download unread is always refused. Save it to a file and read it first.';
  }
  if (action.kind === 'too-deep') {
    return `Commands nested more than ${DEEPEST_NESTING} deep are refused. Write a simpler one.`;
  }
  if (action.kind !== 'call') return undefined;

  const { program } = action;
  if (ELEVATING.has(program)) {
    return `${program} is always refused. Do without it, or ask the user to run that step.`;
  }
  if (!isJail && DELETING.has(program)) {
    return `Deleting with ${program} is refused without a jail. Use write_file with delete: true.`;
  }
  if (!isJail && CHANGING_RIGHTS.has(program)) {
    return `${program} is refused without a jail. To make a file executable, use write_file with executable: true.`;
  }
  return undefined;
}

/** The texts in an action that could hold a path. */
export function textsOf(action: ShellAction): string[] {
  switch (action.kind) {
    case 'call':
      return [action.name, ...action.args.map(({ value }) => value)];
    case 'assign':
      return [action.value.value];
    case 'open':
      return [action.file.value];
    case 'read-document':
      return [action.document.value];
    default:
      return [];
  }
}

/**
 * Makes a test for whether some text names the project's absolute path, in any usual spelling:
 * from `~` or `$HOME`, with `..` or doubled slashes, in either case, or as Git Bash writes a drive.
 */
export function projectPathFinder(projectRoot: string, home: string): (text: string) => boolean {
  const root = escapeStringRegexp(normalisePaths(projectRoot));
  const start = String.raw`(?:(?<![\w.~)}*\]-])|(?<=(?:^|\s)-[a-z]))`;
  const pattern = new RegExp(`${start}${root}(?![\\w.-])`, 'i');
  return (text) => {
    const expanded = text.replace(/(?<![\w/])(~(?=[\\/]|$)|\$HOME\b|\$\{HOME\})/g, () => home);
    return pattern.test(normalisePaths(expanded));
  };
}

function normalisePaths(text: string): string {
  const slashed = text.replaceAll('\\', '/').replace(/\b([A-Za-z]):\//g, '/$1/');
  // The prefix keeps the dot of a leading `./`.
  return posix.normalize(` ${slashed}`).slice(1);
}
