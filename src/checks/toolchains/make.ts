import { childPath } from '../../draft/paths.ts';
import { type Check, type CheckKind, KINDS, type ProjectTree } from '../check.ts';

/** In the order in which make looks for them. */
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

const TARGETS: Record<CheckKind, string[]> = {
  types: ['typecheck', 'type-check'],
  lint: ['lint'],
  test: ['test', 'tests', 'check'],
};

/** Targets, a colon that is not an assignment's, and the recipe. */
const RULE = /^([^\s#:=][^\n#:=]*)::?(?![:=])(.*(?:\n+\t.*)*)/gm;
const CALLS_MAKE = /(?:\$[({]MAKE[)}]|\bmake) (.*)/g;
const NAMED_LIKE_CHECK = /^[\w-]*(test|check|lint)[\w-]*$/;

export function makeChecks(tree: ProjectTree, folder: string): Check[] {
  const names = tree.list(folder);
  const makefile = MAKEFILES.find((name) => names.includes(name));
  if (!makefile) return [];

  const rules = new Map<string, string>();
  const text = (tree.read(childPath(folder, makefile)) ?? '').replaceAll('\\\n', ' ');
  for (const [, targets = '', rest = ''] of text.matchAll(RULE)) {
    for (const target of targets.trim().split(/\s+/)) {
      rules.set(target, `${rest}\n${rules.get(target) ?? ''}`);
    }
  }

  return KINDS.flatMap((kind) => {
    const target = TARGETS[kind].find((name) => rules.has(name));
    if (!target) return [];
    const definition = rulesRunBy(rules, target).join('\n');
    return { kind, folder, command: `make ${target}`, definition };
  });
}

/**
 * A target's rule, and those of the steps that it needs or calls. Rules that build files are not.
 */
function rulesRunBy(rules: ReadonlyMap<string, string>, target: string): string[] {
  const phony = (rules.get('.PHONY') ?? '').split(/\s+/);
  const isStep = (name: string): boolean =>
    rules.has(name) && (phony.includes(name) || NAMED_LIKE_CHECK.test(name));

  const reached = new Set([target]);
  for (const name of reached) {
    const rule = rules.get(name) ?? '';
    const prerequisites = rule.split('\n').filter((line) => !line.startsWith('\t'));
    const called = [...rule.matchAll(CALLS_MAKE)].map(([, words]) => words);
    for (const word of [...prerequisites, ...called].join(' ').split(/[\s;&|]+/)) {
      if (isStep(word)) reached.add(word);
    }
  }
  return [...reached].map((name) => rules.get(name) ?? '');
}
