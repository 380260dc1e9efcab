/**
 * Finds file names in prose: all that a text names (`namedFiles`), and those that a task requires
 * to exist (`requiredFiles`). Names are found by their shape, so files that do not exist yet count.
 */

import { posix } from 'node:path';

const LETTER = String.raw`[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\p{M}\w@$+.-]`;
/** Routers name folders `(auth)` and files `[id].tsx`; other brackets belong to the prose. */
const BRACKETED = String.raw`\([\w-]+\)(?=/)|\[{1,2}[\w.-]+\]{1,2}(?=/|\.\w)`;
const WORD = new RegExp(String.raw`(?:${LETTER}|${BRACKETED}|[/\\])+`, 'gu');
const URL_OR_PATTERN = /:\/\/\S+|(?<!\*)\*\.[\w.]+/g;

/** In a name with no folder, only a known extension tells `routes.ts` from `user.name`. */
const ENDINGS = new Set(
  `astro bash c cc cfg cjs clj conf cpp cs csproj css csv cts dart erb ex exs go gradle graphql h hpp
  hs html ini java js json jsonc jsx kt kts less lock lua md mdx mjs mod mts php prisma proto py pyi
  rb rs rst sass scala scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig`.split(
    /\s+/,
  ),
);
const WHOLE_NAMES =
  /^(?:(?:Docker|Make|Gem|Proc|Rake|Just)file|\.(?:env(?:\.\w+)?|\w+ignore|\w+rc|editorconfig))$/;
const PRODUCTS = /^(?:node|next|nuxt|vue|react|express|nest|three|d3|chart|ember|alpine)\.js$/i;

export function namedFiles(text: string): string[] {
  const words = text.replace(URL_OR_PATTERN, ' ').match(WORD) ?? [];
  return [
    ...new Set(
      words
        .filter((word) => word.length < 400)
        .map(asPath)
        .filter(isFile),
    ),
  ];
}

function asPath(word: string): string {
  return word
    .replace(/\\(?=_)/g, '')
    .replaceAll('\\', '/')
    .replace(/^(?:\.{0,2}\/|@\/|@(?=[^/]+$)|-+)+/, '')
    .replace(/[.-]+$/, '');
}

function isFile(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (PRODUCTS.test(name)) return false;
  if (WHOLE_NAMES.test(name)) return true;
  const ending = /.\.([a-z][a-z\d]{0,9})$/i.exec(name)?.[1]?.toLowerCase();
  return ending !== undefined && (name !== path || ENDINGS.has(ending));
}

/**
 * Maps each path to the longest paths that end with it: beside `src/routes.ts`, `routes.ts` means
 * that file. Any other path maps to itself.
 */
export function fullPathsOf(paths: Iterable<string>): Map<string, string[]> {
  const meanings = new Map<string, string[]>();
  for (const path of [...new Set(paths)].sort((a, b) => b.length - a.length)) {
    if (meanings.has(path)) continue;
    const parts = path.split('/');
    for (const start of parts.keys()) {
      const tail = parts.slice(start).join('/');
      if (!meanings.get(tail)?.push(path)) meanings.set(tail, [path]);
    }
  }
  return meanings;
}

/** A placeholder for a file's name while the words around it are matched. */
const NAME = '\uE000';

const MAKE = '(?:create|add|write|make|implement|introduce|define|build)';
const INSTRUCTION = new RegExp(
  `\\b(?:${MAKE}|put|keep|move|rename|extract|split|cover|document|tests?|tested|files?)\\b|^\\W*in\\b`,
  'i',
);
const ARTICLE = '(?:(?:an?|the|new|empty|file|module|script|test|called|named) )*';

/** `Create a.js`, `a new file a.js`, `Files: a.js`. */
const AS_OBJECT = new RegExp(`(?:\\b(?:${MAKE}|new):?|^\\W*(?:files?|tests?):) ${ARTICLE}$`, 'i');
/** `Add the route in a.js`, `Move it to a.js`, `Add a parser (a.js)`. */
const AS_PLACE = new RegExp(`\\b(?:in|into|to|at|(?:tests?|it) with) ${ARTICLE}$|\\($`, 'i');
/** `… and b.js`, after a name that counts. */
const AS_NEXT = new RegExp(`^[ ,]*(?:(?:and|plus) )?(?:its )?${ARTICLE}$`, 'i');
/** `a.js must exist`, `a.test.js covers the flags`. */
const AS_SUBJECT = /^ (?:(?:must|should) (?:exist|pass|cover)|covers|exists)\b/i;
/** The heading of a list whose items begin with names: `Files:`, `## Files to create`, `Add:`. */
const LIST_HEADING = new RegExp(`^\\W*(?:(?:new )?files(?: to [a-z ,/]+)?|${MAKE})\\W*$`, 'i');
const LIST_ITEM = /^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\] )?/;

/** Marks the rest of a clause as an example, a choice, a ban, a removal or another task's work. */
const NOT_AN_INSTRUCTION =
  /\b(?:e\.g|i\.e|for (?:example|instance)|such as|like|say|similar|if|when|unless|either|optional(?:ly)?|may|might|could|not|never|no|without|instead of|(?<!\b(?:the|an?) )(?:delete|remove|drop)|later|will|[A-Z]+-\d+)\b|n['’]t\b/i;
const TAKEN_BACK =
  /^[ ,(]*(?:or\b|(?:is )?optional|(?:if|when|whenever)\b|(?:after|on|at|for) (?:each|every|exit|first|start)|to (?:the \w+ list|\uE000)|for (?:example|instance)|later\b|in a later|(?:delete|remove)d?\))/i;
/** What the program does as it runs: `a command that creates a.js`, `it writes to a.js`. */
const AT_RUN_TIME =
  /\b(?:creates|writes|generates|makes|adds|emits|outputs|saves|scaffolds|compiles|bundles|copies|prints|reports|looks? for|reads?|loads?|(?:should|must|to|can) (?:generate|emit|output|scaffold)|(?:command|generator|it) (?:should|must|to|can) (?:create|write))\b/i;
/** A program reads and writes such files as it runs, so only `Create a.json` requires one. */
const DATA =
  /\.(?:cfg|conf|csv|db|html|ini|jsonc?|jsonl|lock|log|pdf|png|sqlite3?|svg|toml|tsv|txt|xml|ya?ml|zip)$/i;
/** A route, a host's page, a path outside the project, or a pattern with a blank to fill in. */
const NO_PROJECT_PATH =
  /^(?:[/~$@]|\.\.\/|[a-z]:\\|[\w-]+(?:\.[a-z]+)+\/)|[<>{}*]|NNN|XXX|YYYY|path\/to\//i;
/** `Passport.js` is a product, where `src/Button.js` and `Button.tsx` are files. */
const PRODUCT = /^[A-Z]\w*\.js$/;

/**
 * The files that a task's text requires to exist once it is built. A missing one blocks the task,
 * so a name counts only where the wording leaves little doubt.
 */
export function requiredFiles(text: string): string[] {
  const required: string[] = [];
  let isUnderHeading = false;
  for (const block of blocksOf(text)) {
    const isListed = isUnderHeading && LIST_ITEM.test(block);
    const sentences = block.replace(LIST_ITEM, '').split(/(?<!\b(?:e\.g|i\.e))[.;!?](?:\s+|$)/);
    for (const [place, sentence] of sentences.entries()) {
      required.push(...requiredBy(sentence, isListed && place === 0));
    }
    if (!isListed) isUnderHeading = LIST_HEADING.test(block) && !NOT_AN_INSTRUCTION.test(block);
  }
  return [...new Set(required)];
}

/**
 * Judges by the last segment alone, since with a folder any extension passes, as in
 * `api/client.get`.
 */
function isSurelyFile(path: string): boolean {
  return !PRODUCT.test(path) && namedFiles(posix.basename(path)).length > 0;
}

/**
 * Paragraphs, headings and list items, each as one line. Code blocks are dropped, since they hold
 * examples.
 */
function blocksOf(text: string): string[] {
  return text
    .replace(/^\s*(```|~~~)[\s\S]*?^\s*\1/gm, '')
    .replace(/^#.*$/gm, '\n$&\n')
    .split(/\n\s*\n|\n(?=\s*(?:[-*+]|\d+[.)])\s|\W*\w+:\s)/)
    .map((block) =>
      block
        .replace(/`|\*\*(?![/.])/g, '')
        .replace(/\s+/g, ' ')
        .trim(),
    )
    .filter(Boolean);
}

function requiredBy(sentence: string, isListed: boolean): string[] {
  const names: (string | undefined)[] = [];
  const words = sentence.split(' ').map((word) => {
    const [path] = namedFiles(word);
    if (!path) return word;
    const isForeign = NO_PROJECT_PATH.test(word.replace(/^["'([]+/, '')) || !isSurelyFile(path);
    names.push(isForeign ? undefined : path);
    return `${word.startsWith('(') ? '(' : ''}${NAME}${word.endsWith(',') ? ',' : ''}`;
  });
  const pieces = words.join(' ').split(NAME);

  const required: string[] = [];
  let followsRequired = isListed;
  for (const [place, path] of names.entries()) {
    const lead = pieces[place] ?? '';
    const rest = pieces.slice(place + 1).join(NAME);
    const before = pieces.slice(0, place + 1).join('it');
    const clause = before.split(/, (?:and|but|then|with) /).at(-1) ?? '';
    const isNext: boolean = followsRequired && AS_NEXT.test(lead);
    const isPlace = AS_PLACE.test(lead) && INSTRUCTION.test(before) && !DATA.test(path ?? '');
    const isDoubtful =
      NOT_AN_INSTRUCTION.test(clause) || AT_RUN_TIME.test(clause) || TAKEN_BACK.test(rest);
    const isAsked = isNext || isPlace || AS_OBJECT.test(lead) || AS_SUBJECT.test(rest);
    followsRequired = isAsked && !isDoubtful;
    if (followsRequired && path) required.push(path);
  }
  return required;
}
