/**
 * The files that a task's words require to exist once it is built. A task is blocked for lack of
 * one, so a name counts only where the wording leaves little doubt.
 */

import { posix } from 'node:path';
import { namedFiles } from './named-files.ts';

/** Stands for a file's name while the words around it are read. */
const NAME = '\uE000';

const MAKE = '(?:create|add|write|make|implement|introduce|define|build)';
const ORDER = new RegExp(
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
/** Over a list whose items begin with names: `Files:`, `## Files to create`, `Add:`. */
const LIST_HEADING = new RegExp(`^\\W*(?:(?:new )?files(?: to [a-z ,/]+)?|${MAKE})\\W*$`, 'i');
const LIST_ITEM = /^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\] )?/;

/** An example, a choice, a ban, a removal or another task's work, up to the end of its clause. */
const NOT_AN_ORDER =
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

export function requiredFiles(text: string): string[] {
  const required: string[] = [];
  let isUnderHeading = false;
  for (const block of blocksOf(text)) {
    const isListed = isUnderHeading && LIST_ITEM.test(block);
    const sentences = block.replace(LIST_ITEM, '').split(/(?<!\b(?:e\.g|i\.e))[.;!?](?:\s+|$)/);
    for (const [place, sentence] of sentences.entries()) {
      required.push(...requiredBy(sentence, isListed && place === 0));
    }
    if (!isListed) isUnderHeading = LIST_HEADING.test(block) && !NOT_AN_ORDER.test(block);
  }
  return [...new Set(required)];
}

/** By its last name alone, since a folder before it lets any ending pass, as in `api/client.get`. */
function isSurelyFile(path: string): boolean {
  return !PRODUCT.test(path) && namedFiles(posix.basename(path)).length > 0;
}

/** Paragraphs, headings and list items, each on one line. Code blocks hold examples. */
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
    const isPlace = AS_PLACE.test(lead) && ORDER.test(before) && !DATA.test(path ?? '');
    const isDoubtful =
      NOT_AN_ORDER.test(clause) || AT_RUN_TIME.test(clause) || TAKEN_BACK.test(rest);
    const isAsked = isNext || isPlace || AS_OBJECT.test(lead) || AS_SUBJECT.test(rest);
    followsRequired = isAsked && !isDoubtful;
    if (followsRequired && path) required.push(path);
  }
  return required;
}
