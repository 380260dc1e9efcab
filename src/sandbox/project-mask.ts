/** Makes a project's mask: of its secret values, of what has a secret's form, and of no ordinary word. */

import { spawnSync } from 'node:child_process';
import type { Project } from '../draft/project.ts';
import { findKeys } from '../platform/api-keys.ts';
import { gitVariables, NO_MONITOR } from '../platform/git.ts';
import { isStockWord, Mask, partsOf, type Span } from './doors/mask.ts';
import { builtInExcludes } from './ignored.ts';
import { isRepository } from './repository.ts';
import { looksRandom, type SecretValues } from './secret-values.ts';

const KEY_BLOCK =
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----END)[\s\S]){0,14000}/g;
const PASSWORD = /(?<=\w:\/\/[^/\s:@"']{0,100}:)[^/\s@"']{8,200}(?=@)/g;

export interface MaskSources extends SecretValues {
  project: Project;
  /** The files that the values are from. */
  secretPaths: readonly string[];
  /** Whether the user has let the model see this text. */
  isOpen(text: string): boolean;
}

export function makeMask({ certain, plain, isOpen, ...place }: MaskSources): Mask {
  const names = new Map(plain.flatMap(([name, value]) => partsOf(value).map((it) => [it, name])));
  // Here each value is its own name, so that a span tells which one it is.
  const plainMask = new Mask([...names.keys()].map((value) => [value, value]));
  const isOrdinary = new Map<string, boolean>();

  function findPlain(text: string): Span[] {
    const spans = plainMask.find(text);
    const unknown = [...new Set(spans.map(({ name }) => name))].filter((it) => !isOrdinary.has(it));
    const ordinaryText = unknown.length > 0 ? searchOrdinaryFiles(place, unknown) : '';
    for (const value of unknown) isOrdinary.set(value, ordinaryText.includes(value));
    return spans
      .filter(({ name }) => !isOrdinary.get(name))
      .map((span) => ({ ...span, name: names.get(span.name) ?? '' }));
  }

  return new Mask(certain, {
    names: ['private key', 'key', 'password', ...names.values()],
    find: (text) => [
      ...findByForm(text).filter(({ start, end }) => !isOpen(text.slice(start, end))),
      ...findPlain(text),
    ],
  });
}

/**
 * The project's paths, and those of `values` that its ordinary files hold. It is asked only when such
 * a value turns up. A git that gives no answer has found none, so they stay masked.
 */
function searchOrdinaryFiles(
  { project, secretPaths }: Pick<MaskSources, 'project' | 'secretPaths'>,
  values: readonly string[],
): string {
  // The values go by standard input: any user of the machine can read a command's arguments.
  const git = (args: string[], input = ''): string => {
    const options = { cwd: project.root, env: gitVariables(), input, maxBuffer: Infinity };
    const { status, stdout } = spawnSync('git', [...NO_MONITOR, ...args], options);
    return status === 0 ? stdout.toString() : '';
  };
  const inGit = isRepository(project, '');
  const skipped = [...secretPaths.map((path) => `:(exclude,literal)${path}`), ...builtInExcludes()];
  const grep = ['grep', inGit ? '--untracked' : '--no-index', '--no-color', '-I'];
  const found = git([...grep, '-ohF', '-f', '-', '--', ...skipped], values.join('\n'));
  return found + (inGit ? git(['ls-files', '-z']) : git([...grep, '-lz', '', '--', ...skipped]));
}

/** Private keys, providers' tokens and passwords in addresses, wherever they stand. */
function findByForm(text: string): Span[] {
  const spanOf = (name: string, { 0: text, index }: RegExpExecArray, offset = 0): Span => ({
    name,
    start: offset + index,
    end: offset + index + text.length,
  });
  const findKeyLines = (block: RegExpExecArray): Span[] =>
    [...block[0].matchAll(/(?<!\\)[A-Za-z\d+/]{24,}=*/g)]
      .filter(([line]) => looksRandom(line))
      .map((line) => spanOf('private key', line, block.index));
  const passwords = [...(text.includes('@') ? text.matchAll(PASSWORD) : [])].filter(
    ([it]) => /\d/.test(it) && /[a-z]/i.test(it) && !/[${<]/.test(it) && !isStockWord(it),
  );
  return [
    ...[...text.matchAll(KEY_BLOCK)].flatMap(findKeyLines),
    ...findKeys(text).map((match) => spanOf('key', match)),
    ...passwords.map((match) => spanOf('password', match)),
  ];
}
