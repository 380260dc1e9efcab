/**
 * Works out what each command of a shell line would do, looking through wrappers such as `env`,
 * `xargs` and `sh -c`.
 */

import { parseLine, type SimpleCommand, type Word } from './simple-commands.ts';

export interface ProgramCall {
  kind: 'call';
  /** As written: `/usr/bin/Git.exe`. */
  name: string;
  /** Its bare name: `git`. */
  program: string;
  args: Word[];
  isTransparent: boolean;
}

export type ShellAction =
  | ProgramCall
  | { kind: 'assign'; name: string; value: Word }
  | { kind: 'open'; file: Word }
  | { kind: 'read-document'; document: Word }
  | { kind: 'run-download' }
  /** A program or code that is known only at run time. */
  | { kind: 'run-unknown' }
  | { kind: 'too-deep' };

export interface TracedCommand {
  text: string;
  actions: ShellAction[];
}

export const DEEPEST_NESTING = 16;

const DOWNLOADER = /^(curl|wget2?|fetch|https?|aria2c|iwr|irm|invoke-(webrequest|restmethod))$/;

interface TraceContext {
  /** How many wrappers lie around this point. */
  depth: number;
  /** Whether a download may arrive on standard input. */
  isFedDownload: boolean;
  document?: Word;
  /** The commands so far whose output may hold a download. */
  downloads: Set<SimpleCommand>;
}

export function traceLine(line: string): TracedCommand[] {
  return trace(line, { depth: 0, isFedDownload: false, downloads: new Set() });
}

function trace(line: string, context: TraceContext): TracedCommand[] {
  const { commands, isUnderstood, isTooDeep } = parseLine(line);
  if (isTooDeep) return [{ text: line, actions: [{ kind: 'too-deep' }] }];
  const steps = commands.map((command) => ({
    text: command.text,
    actions: traceCommand(command, context),
  }));
  return isUnderstood ? steps : [...steps, { text: line, actions: [{ kind: 'run-unknown' }] }];
}

function traceCommand(command: SimpleCommand, context: TraceContext): ShellAction[] {
  const { words, assignments, files, document } = command;
  const inputs = [command, ...files, ...(document ? [document] : [])];
  const isFedDownload =
    context.isFedDownload || inputs.some((input) => hasDownload(input, context));
  const calls = traceWords(words, { ...context, isFedDownload, document });

  const downloads = calls.some((call) => call.kind === 'call' && DOWNLOADER.test(call.program));
  if (downloads || isFedDownload || words.some((word) => hasDownload(word, context))) {
    context.downloads.add(command);
  }
  return [
    ...calls,
    ...assignments.map((assignment): ShellAction => ({ kind: 'assign', ...assignment })),
    ...files.map((file): ShellAction => ({ kind: 'open', file })),
    ...(document ? [{ kind: 'read-document', document } as const] : []),
  ];
}

function hasDownload({ sources }: Word | SimpleCommand, { downloads }: TraceContext): boolean {
  return downloads.size > 0 && sources.some((source) => downloads.has(source));
}

function traceWords([first, ...args]: Word[], context: TraceContext): ShellAction[] {
  if (!first) return [];
  if (context.depth > DEEPEST_NESTING) return [{ kind: 'too-deep' }];
  if (hasDownload(first, context)) return [{ kind: 'run-download' }];

  const name = first.value;
  const program = bareName(name);
  const [download] = context.downloads;
  const sources = context.isFedDownload && download ? [download] : [];
  const { own, inner, isTransparent } = unwrap(program, args, {
    value: '',
    form: 'unknown',
    sources,
  });
  const deeper = { ...context, depth: context.depth + 1 };
  return [
    { kind: 'call', name, program, args: own, isTransparent },
    ...(first.form === 'literal' ? [] : [{ kind: 'run-unknown' } as const]),
    ...inner.flatMap((each) => traceInner(each, deeper)),
  ];
}

/** Case is folded, since macOS and Windows run `rm` for `RM`. */
function bareName(name: string): string {
  const file = name.split(/[\\/]/).at(-1) ?? '';
  return file.toLowerCase().replace(/\.(exe|cmd|bat|com)$/, '');
}

function traceInner(inner: WrappedCode, context: TraceContext): ShellAction[] {
  switch (inner.kind) {
    case 'command':
      return traceWords(inner.words, context);
    case 'shell-code':
      return traceShellCode(inner.code, context);
    case 'other-code':
      return hasDownload(inner.code, context) ? [{ kind: 'run-download' }] : [];
    case 'input-code':
      if (context.isFedDownload) return [{ kind: 'run-download' }];
      if (!inner.isShell) return [];
      return context.document
        ? traceShellCode(context.document, context)
        : [{ kind: 'run-unknown' }];
  }
}

function traceShellCode(code: Word, context: TraceContext): ShellAction[] {
  if (hasDownload(code, context)) return [{ kind: 'run-download' }];
  const actions = trace(code.value, context).flatMap((step) => step.actions);
  return code.form === 'literal' ? actions : [...actions, { kind: 'run-unknown' }];
}

/** A command or code that a wrapper runs. */
export type WrappedCode =
  | { kind: 'command'; words: Word[] }
  | { kind: 'shell-code'; code: Word }
  /** A script's file, or code in another language. */
  | { kind: 'other-code'; code: Word }
  | { kind: 'input-code'; isShell: boolean };

export interface Unwrapped {
  /** The arguments that are the program's own. */
  own: Word[];
  inner: WrappedCode[];
  /** Whether the program does nothing of note but run `inner`. */
  isTransparent: boolean;
}

interface WrapperSyntax {
  /** The short options that take a value. */
  letters?: string;
  /** The long ones. */
  names?: string[];
  /** How many operands come before the command. */
  operands?: number;
}

const PREFIXES = new Map<string, WrapperSyntax>([
  ['builtin', {}],
  ['busybox', {}],
  ['command', {}],
  ['env', { letters: 'uC', names: ['unset', 'chdir'] }],
  ['exec', { letters: 'a' }],
  ['ionice', { letters: 'cn', names: ['class', 'classdata'] }],
  ['nice', { letters: 'n', names: ['adjustment'] }],
  ['nohup', {}],
  ['setsid', {}],
  ['stdbuf', { letters: 'ioe', names: ['input', 'output', 'error'] }],
  ['taskset', { operands: 1 }],
  ['time', { letters: 'fo', names: ['format', 'output'] }],
  ['timeout', { letters: 'ks', names: ['kill-after', 'signal'], operands: 1 }],
  ['watch', { letters: 'n', names: ['interval'] }],
  ['xargs', { letters: 'adEIJLnPs', names: ['arg-file', 'delimiter', 'max-args', 'max-procs'] }],
]);

const BASH_LIKE = /^(sh|bash|dash|ash)$/;
const OTHER_SHELL = /^(zsh|ksh|mksh|fish|csh|tcsh)$/;
const INTERPRETER = /^(python[\d.]*|node|perl|ruby|php|pwsh|powershell|cmd|iex|invoke-expression)$/;
const STANDARD_INPUT = /^(-|\/dev\/stdin|\/dev\/fd\/0)$/;

/**
 * Splits a program's arguments into its own and the code that it runs. `fed` stands for the
 * arguments that it could read from its input, as `xargs` does.
 */
export function unwrap(program: string, args: Word[], fed: Word): Unwrapped {
  const prefix = PREFIXES.get(program);
  if (prefix) return unwrapPrefix(program, args, countOwn(args, prefix), fed);
  if (BASH_LIKE.test(program)) return unwrapShell(args);
  if (OTHER_SHELL.test(program)) return { ...unwrapShell(args), isTransparent: false };
  if (program === 'eval') return runsShellCode(args);
  if (program === 'trap') return runsShellCode(args.slice(countOwn(args, {})).slice(0, 1));
  if (program === 'find') return unwrapFind(args);

  const isSourcing = program === 'source' || program === '.';
  const runsCode = isSourcing || INTERPRETER.test(program);
  const inner = runsCode ? [codeIn(args[countOwn(args, {})], isSourcing)] : [];
  return { own: args, inner, isTransparent: false };
}

function countOwn(args: Word[], { letters = '', names = [], operands = 0 }: WrapperSyntax): number {
  let index = 0;
  while (/^-./.test(args[index]?.value ?? '')) {
    const option = args[index++]?.value ?? '';
    if (option === '--') break;
    // In a cluster such as `-0n`, the first letter with a value takes the rest as that value.
    const valued = [...option].findIndex((letter) => letters.includes(letter));
    const isLong = option.startsWith('--');
    if (isLong ? names.includes(option.slice(2)) : valued === option.length - 1) index++;
  }
  return index + operands;
}

function unwrapPrefix(program: string, args: Word[], ownCount: number, fed: Word): Unwrapped {
  const own = args.slice(0, ownCount);
  const words = args.slice(ownCount);
  if (program === 'command' && own.some(({ value }) => /^-p?[vV]/.test(value))) {
    return { own: args, inner: [], isTransparent: true };
  }
  if (program === 'watch') return { ...runsShellCode(words), own };
  if (program === 'env') return unwrapEnv(own, words);
  if (program === 'xargs' && words.length > 0) words.push(fed);
  return { own, inner: [{ kind: 'command', words }], isTransparent: true };
}

function unwrapEnv(own: Word[], rest: Word[]): Unwrapped {
  const splitOption = /^(-[iv]*S|--split-string=?)/;
  const split = own.find(({ value }) => splitOption.test(value));
  if (split) {
    return runsShellCode([{ ...split, value: split.value.replace(splitOption, '') }, ...rest]);
  }
  const words = rest.slice(countWhile(rest, ({ value }) => value === '-' || /^\w+=/.test(value)));
  const settings = rest.slice(0, rest.length - words.length);
  return { own: [...own, ...settings], inner: [{ kind: 'command', words }], isTransparent: true };
}

function unwrapShell(args: Word[]): Unwrapped {
  const asOptions = args.map((word) => ({ ...word, value: word.value.replace(/^\+/, '-') }));
  const options = args.slice(0, countOwn(asOptions, { letters: 'oO', names: ['rcfile'] }));
  const has = (letter: string): boolean =>
    options.some(({ value }) => /^-[^-]/.test(value) && value.includes(letter));
  const operand = args[options.length];

  if (has('c') && operand) {
    const own = args.filter((word) => word !== operand);
    return { own, inner: [{ kind: 'shell-code', code: operand }], isTransparent: true };
  }
  const code = codeIn(has('s') ? undefined : operand, true);
  const onlyReports = options.some(({ value }) => value === '--version');
  const inner = onlyReports ? [] : [code];
  return { own: args, inner, isTransparent: code.kind === 'input-code' };
}

function codeIn(operand: Word | undefined, isShell: boolean): WrappedCode {
  if (!operand || STANDARD_INPUT.test(operand.value)) return { kind: 'input-code', isShell };
  return { kind: 'other-code', code: operand };
}

function runsShellCode(words: Word[]): Unwrapped {
  const code: Word = {
    value: words.map(({ value }) => value).join(' '),
    form: words.every(({ form }) => form === 'literal') ? 'literal' : 'unknown',
    sources: words.flatMap(({ sources }) => sources),
  };
  return { own: [], inner: [{ kind: 'shell-code', code }], isTransparent: true };
}

function unwrapFind(args: Word[]): Unwrapped {
  const own: Word[] = [];
  const inner: WrappedCode[] = [];
  const rest = [...args];
  for (let word = rest.shift(); word; word = rest.shift()) {
    own.push(word);
    if (word.value === '-delete') {
      inner.push({ kind: 'command', words: [{ ...word, value: 'rm' }] });
    } else if (/^-(exec|ok)(dir)?$/.test(word.value)) {
      const length = countWhile(rest, ({ value }) => value !== ';' && value !== '+');
      inner.push({ kind: 'command', words: rest.splice(0, length) });
    }
  }
  return { own, inner, isTransparent: false };
}

function countWhile(words: Word[], holds: (word: Word) => boolean): number {
  const end = words.findIndex((word) => !holds(word));
  return end === -1 ? words.length : end;
}
