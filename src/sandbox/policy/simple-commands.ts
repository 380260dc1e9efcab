/** Flattens a shell line into the simple commands that it could run. */

import type * as Syntax from 'unbash';
import { forEachChild, parse } from 'unbash';
import { quoteWord } from '../../platform/shell-words.ts';

export interface Word {
  /** Without quotes. A plain variable stays as written, and any other expansion is `$_`. */
  value: string;
  /** A `pattern` has wildcards. An `unknown` word could expand to anything. */
  form: 'literal' | 'pattern' | 'unknown';
  /** The commands whose output becomes part of the word. */
  sources: SimpleCommand[];
}

export interface SimpleCommand {
  /** The normalised command. Two spellings have the same text only if they mean the same. */
  text: string;
  /** The program and its arguments. */
  words: Word[];
  assignments: { name: string; value: Word }[];
  /** The files that redirections open. */
  files: Word[];
  /** A here-document or here-string. */
  document?: Word;
  /** The commands whose output may reach its input. */
  sources: SimpleCommand[];
}

export interface ParsedLine {
  /** Each comes after its sources. */
  commands: SimpleCommand[];
  /** False after a syntax error. Then `commands` holds only those that could be parsed. */
  isUnderstood: boolean;
  isTooDeep: boolean;
}

/**
 * The limit on the syntax tree's depth. A command inside `$(…)` is about five levels below the one
 * around it.
 */
const DEEPEST_SYNTAX = 300;

type ParseState = ParsedLine & { depth: number };

type CommandPiece = Syntax.Word | Syntax.Assignment | Syntax.Redirection;

export function parseLine(line: string): ParsedLine {
  const walk: ParseState = { commands: [], isUnderstood: true, isTooDeep: false, depth: 0 };
  try {
    visit(parse(line), [], walk);
  } catch (error) {
    // The error comes from the depth limit, or from a stack overflow in the parser.
    if (!(error instanceof RangeError)) throw error;
    walk.isTooDeep = true;
  }
  return walk;
}

/** Adds the commands under `node` to `line`, and returns them. */
function visit(node: Syntax.SyntaxNode, input: SimpleCommand[], line: ParseState): SimpleCommand[] {
  if (++line.depth > DEEPEST_SYNTAX) throw new RangeError('The line is nested too deeply.');
  const first = line.commands.length;
  if (node.type === 'Script' && node.errors?.length) line.isUnderstood = false;

  if (node.type === 'Command') {
    const pieces = [...node.prefix, ...(node.name ? [node.name] : []), ...node.suffix];
    addCommand(pieces, input, line);
  } else if (node.type === 'Redirected') {
    visit(node.command, [addCommand(node.redirects, input, line)], line);
  } else if (node.type === 'Pipeline') {
    node.commands.reduce((upstream, stage) => visit(stage, upstream, line), input);
  } else if (node.type === 'For') {
    addLoopVariable(node, input, line);
    visit(node.body, input, line);
  } else {
    forEachChild(node, (child) => visit(child, input, line));
  }
  line.depth -= 1;
  return line.commands.slice(first);
}

function addCommand(
  pieces: readonly CommandPiece[],
  input: SimpleCommand[],
  line: ParseState,
): SimpleCommand {
  const text = pieces.map(spell).join(' ');
  const command: SimpleCommand = { text, words: [], assignments: [], files: [], sources: input };
  const readers: CommandPiece[] = [];

  for (const piece of pieces) {
    const isReader = readsCommandOutput(piece);
    if (isReader) readers.push(piece);
    const sources = isReader ? [] : visit(piece, input, line);
    addPiece(command, piece, sources);
  }
  line.commands.push(command);
  for (const reader of readers) visit(reader, [command], line);
  return command;
}

/** As in `tee >(sh)`. */
function readsCommandOutput(piece: CommandPiece): boolean {
  const word = piece.type === 'Redirect' ? piece.target : piece;
  const part = word?.type === 'Word' ? word.parts?.[0] : undefined;
  return part?.type === 'ProcessSubstitution' && part.operator === '>';
}

function addPiece(command: SimpleCommand, piece: CommandPiece, sources: SimpleCommand[]): void {
  if (piece.type === 'Word') {
    command.words.push(toWord(piece, sources));
  } else if (piece.type === 'Assignment') {
    const isPlain = piece.value.type === 'Word' && !piece.index;
    const value = toWord(isPlain ? piece.value : undefined, sources, piece.text);
    command.assignments.push({ name: piece.name, value });
  } else if (piece.type === 'HereDoc') {
    const { text, parts } = piece.body;
    command.document = { value: parts ? joinParts(parts) : text, form: formOf(parts), sources };
  } else if (piece.type === 'HereString') {
    command.document = toWord(piece.target, sources);
  } else {
    command.files.push(toWord(piece.target, sources));
  }
}

function addLoopVariable(loop: Syntax.For, input: SimpleCommand[], line: ParseState): void {
  const { name, wordlist = [] } = loop;
  const assignments = wordlist.map((word) => ({
    name: name.value,
    value: toWord(word, visit(word, input, line)),
  }));
  const text = ['for', name.text, 'in', ...wordlist.map(spell)].join(' ');
  line.commands.push({ text, words: [], assignments, files: [], sources: input });
}

function toWord(word: Syntax.Word | undefined, sources: SimpleCommand[], written = ''): Word {
  if (!word) return { value: written, form: 'unknown', sources };
  const { parts, value } = word;
  return { value: parts ? joinParts(parts) : value, form: formOf(parts), sources };
}

function joinParts(parts: readonly Syntax.WordPart[]): string {
  const values = parts.map((part) => {
    if (part.type === 'DoubleQuoted') return joinParts(part.parts);
    if ('value' in part) return part.value;
    return /^\$\{?\w+\}?$/.test(part.text) ? part.text : '$_';
  });
  return values.join('');
}

function formOf(parts: readonly Syntax.WordPart[] = []): Word['form'] {
  const forms = parts.map((part): Word['form'] => {
    if (part.type === 'DoubleQuoted') return formOf(part.parts);
    if (part.type === 'Glob') return part.kind === 'bracket' ? 'unknown' : 'pattern';
    return ['Literal', 'SingleQuoted', 'AnsiCQuoted'].includes(part.type) ? 'literal' : 'unknown';
  });
  if (forms.includes('unknown')) return 'unknown';
  return forms.includes('pattern') ? 'pattern' : 'literal';
}

function spell(piece: CommandPiece): string {
  if (piece.type === 'Assignment') return piece.text;
  if (piece.type === 'Word') {
    // Quoting decides whether `~` is the home folder, and whether `a=b` is an assignment.
    const isPlain = formOf(piece.parts) === 'literal' && !/~|^\w+=/.test(piece.value);
    return isPlain && piece.text !== piece.value ? quoteWord(piece.value) : piece.text;
  }
  const { descriptor, operator } = piece;
  const number = descriptor?.type === 'FileDescriptor' ? descriptor.value : '';
  const start = descriptor?.type === 'FileDescriptorVariable' ? `{${descriptor.name}}` : number;
  if (piece.type === 'HereDoc') {
    const { delimiter, body } = piece;
    return `${start}${operator}${delimiter?.text}\n${body.text}${delimiter?.value}`;
  }
  const gap = operator.endsWith('&') ? '' : ' ';
  return `${start}${operator}${gap}${piece.target ? spell(piece.target) : ''}`;
}
