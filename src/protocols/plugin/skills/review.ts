import { REVIEW_METHOD } from '../../../workflows/code-review/prompts.ts';
import { FIXING_IN_DRAFT, type Skill, USING_TOOLS } from '../skill.ts';

export const review: Skill = {
  name: 'review-hamster',
  description:
    'Review the current branch or a Hamster draft in two passes, critical and then informational, and ' +
    'fix what the user picks in a draft. Use when the user asks for a review before a merge.',
  body: `# Review a change

${USING_TOOLS}

## The change

Call \`read_changes\`, and read every page. It gives your draft if that has changes, and else the \
branch. Give \`branch\`, \`base\` or \`paths\` if the user says so. For another draft, call \
\`open_draft\` first. Read the code around the change with Hamster's \`read_file\` and \
\`search_codebase\`, which see the draft.

## The method

${REVIEW_METHOD}

## The report

List the critical findings, then the informational ones: path:line, the category, what goes wrong and \
when, and the smallest cure. Name the files that you were not shown, above all a secret one.

For each critical finding, ask whether to fix it, to accept it as it is, or to drop it as mistaken. \
Only then change anything, and call \`run_checks\` afterwards.

${FIXING_IN_DRAFT}`,
};
