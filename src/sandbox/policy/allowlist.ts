/**
 * The allowlist: the commands that a single approval covers when there is no jail. They are
 * everyday tools whose arguments stay inside the view.
 */

import { posix } from 'node:path';
import type { ProgramCall, ShellAction } from './actions.ts';
import type { Word } from './simple-commands.ts';

export interface AllowlistScope {
  allowedPrograms: readonly string[];
  /** Where the command starts, relative to the view's root. */
  startFolder: string;
}

const PROGRAMS = new Set(
  `git
   node npm npx pnpm yarn bun deno tsc tsx vitest jest mocha eslint prettier biome
   python pytest tox uv poetry ruff mypy pyright black flake8
   cargo rustc rustfmt go gofmt java javac mvn gradle dotnet swift
   ruby bundle rake rspec php composer make cmake ctest ninja cc c++ gcc g++ clang clang++
   ls cat head tail wc grep egrep rg find sort uniq cut tr sed awk jq diff cmp stat file du tree
   mkdir touch cp mv tee basename dirname realpath pwd which date seq sleep
   cd export set exit wait echo printf test [ true false :`.split(/\s+/),
);

/** These open no file, so their arguments may be anything. */
const TEXT_ONLY = new Set(['echo', 'printf', 'basename', 'dirname']);

/** Arguments with which a listed program acts beyond the view, where undo cannot reach. */
const OUTWARD = new Map<string, RegExp>([
  ['git', /^(push|send-email|worktree|credential|maintenance|--global|--system)$/],
  ...['npm', 'pnpm', 'yarn', 'bun'].map((program): [string, RegExp] => [
    program,
    /^(publish|unpublish|deprecate|login|adduser|token|config|link|global|-g|--global|--location.*)$/,
  ]),
  ['python', /^pip$/],
  ['uv', /^(publish|tool|self|--system)$/],
  ['poetry', /^(publish|self|config)$/],
  ['cargo', /^(publish|yank|login|install|uninstall)$/],
  ['go', /^(install|-w)$/],
  ['mvn', /^(deploy|install)$/],
  ['gradle', /^publish/],
  ['dotnet', /^(nuget|tool)$/],
  ['make', /^(un)?install$/],
]);

/** Variables that change which program a name means, or which files it acts on. */
const STEERING = /^(PATH|HOME|IFS|ENV|CDPATH|SHELLOPTS|PS4|(LD|DYLD|GIT|BASH|npm_config)_.*)$/i;

/** Where a program is the tool that its name says, and not a script that borrows the name. */
const TOOL_FOLDER =
  /^(\/usr(\/local)?|\/opt\/homebrew|)\/bin$|^(\.\/)?(node_modules\/\.bin|\.?venv\/(bin|Scripts))$/;

const HARMLESS_DEVICE = /^\/dev\/(null|stdin|stdout|stderr|fd\/\d)$/;

export function isAllowlisted(action: ShellAction, scope: AllowlistScope): boolean {
  switch (action.kind) {
    case 'call':
      return isListed(action, scope) && hasTameArguments(action, scope);
    case 'assign':
      return !STEERING.test(action.name) && staysInView(action.value, scope);
    case 'open':
      return staysInView(action.file, scope);
    case 'read-document':
      return true;
    case 'run-download':
    case 'run-unknown':
    case 'too-deep':
      return false;
  }
}

function isListed(
  { name, program, isTransparent }: ProgramCall,
  { allowedPrograms }: AllowlistScope,
): boolean {
  if (allowedPrograms.includes(name)) return true;
  if (/[\\/]/.test(name) && !TOOL_FOLDER.test(posix.dirname(name))) return false;
  return (
    isTransparent || PROGRAMS.has(withoutVersion(program)) || allowedPrograms.includes(program)
  );
}

function withoutVersion(program: string): string {
  return program.replace(/^python[\d.]+$/, 'python');
}

function hasTameArguments({ program, args }: ProgramCall, scope: AllowlistScope): boolean {
  const values = args.map(({ value }) => value);
  if (TEXT_ONLY.has(program)) return !(program === 'printf' && values[0]?.startsWith('-v'));
  // Paths are judged from the launch folder, which holds only while `cd` never climbs.
  if (program === 'cd' && (args.length !== 1 || /^-|\.\./.test(values[0] ?? ''))) return false;
  if (program === 'env' || program === 'export') {
    if (values.some((value) => STEERING.test(value.split('=')[0] ?? ''))) return false;
  }
  const outward = OUTWARD.get(withoutVersion(program));
  return args.every((word) => !outward?.test(word.value) && staysInView(word, scope));
}

/** Any argument may be a path, and so may the value in `--out=PATH` or `-oPATH`. */
function staysInView({ value, form }: Word, { startFolder }: AllowlistScope): boolean {
  if (form === 'unknown') return false;
  const candidates = [value.replace(/^-[A-Za-z]/, ''), ...value.split('=').slice(1)];
  return candidates.every((candidate) => {
    const path = candidate.replaceAll('\\', '/');
    if (HARMLESS_DEVICE.test(path)) return true;
    if (/^(\/|~|[A-Za-z]:\/)/.test(path)) return false;
    // In older shells `.*` matches `..`.
    if (form === 'pattern' && /(^|\/)\.\.?[*?]/.test(path)) return false;
    return !/^\.\.(\/|$)/.test(posix.join(startFolder, path));
  });
}
