const QUALIFIER =
  '(?:my|the|a|our|proposed|implementation|execution|action|step-by-step|revised|updated|new|fix|repair|migration|refactoring) ';
const HEADING = new RegExp(
  `^(?:here(?:['’]s| is) )?(?:${QUALIFIER})*plan(?: of action)?(?:$|\\s*[:.(–—-]| (?:to|for) )`,
  'i',
);
const STEP = /^(?:#{2,6} )?(?:\*\*)?(?:step )?\d{1,2}[.):](?:\*\*)?\s+(.+)$/i;
const BULLET = /^[-*•] +(.+)$/;

/** The steps of a structured plan: a Plan heading over a list. Undefined for plain text. */
export function findPlan(text: string): string[] | undefined {
  const lines = withoutCodeBlocks(text).split(/\r?\n/);
  const isHeading = (line: string): boolean => {
    const words = line.replace(/[#*_]/g, '').trim();
    // It may also end a paragraph: "The bug reproduces. Here is my plan:"
    return HEADING.test(words) || HEADING.test(/[.!] ([^.!]*:)$/.exec(words)?.[1] ?? '');
  };
  const heading = lines.findIndex(isHeading);
  if (heading === -1) return undefined;

  const below = lines.slice(heading + 1).map((line) => line.replace(/^ {1,2}(?=\S)/, ''));
  // Bullets are too common to count as steps unless they follow the heading at once.
  const isBulleted = BULLET.test(below.find((line) => line.trim() !== '') ?? '');
  return itemsOf(below, STEP) ?? (isBulleted ? itemsOf(below, BULLET) : undefined);
}

function itemsOf(lines: readonly string[], item: RegExp): string[] | undefined {
  const steps: string[] = [];
  for (const line of lines) {
    const step = item.exec(line)?.[1];
    if (step) steps.push(step.replaceAll('**', '').trim());
    else if (steps.length > 0 && line.startsWith('#')) break;
  }
  return steps.length > 0 ? steps : undefined;
}

export function withoutCodeBlocks(text: string): string {
  return text.replace(/^```[\s\S]*?^```/gm, '');
}

export function isListItem(line: string): boolean {
  return /^\s*(?:[-*•]|\d{1,2}[.)])\s/.test(line);
}

/** The step that a reply says it is starting. */
export function findStep(text: string): number | undefined {
  const step = [...text.matchAll(/^[#*_ ]*step (\d{1,2})\b/gim)].at(-1)?.[1];
  return step === undefined ? undefined : Number(step);
}
