/**
 * The plugin's skills, and its two subagents, which are made from the prompts of Hamster's own
 * workers.
 */

import { stringify } from 'yaml';
import {
  BRIEF_RULES,
  REVIEW_PERSPECTIVES,
  type ReviewPerspective,
} from '../../briefs/advice/prompts.ts';
import { REVIEW_METHOD, REVIEWER_PROMPT } from '../../workflows/code-review/prompts.ts';
import { NARRATIVE_PROMPT } from '../../workflows/retro/narrative.ts';
import { SIMPLIFY_REQUEST, WORKER_PROMPT } from '../../workflows/ship/prompts.ts';
import { toolRules, WORKERS } from '../mcp/assignments.ts';

/** One folder of the Agent Skills format. A client may load it alone, so it names no other's files. */
export interface Skill {
  name: string;
  /** All that a model sees until it picks the skill: what it does, and when to use it. */
  description: string;
  body: string;
}

const USING_TOOLS = `The tools named here belong to the MCP server \`hamster\`. Your client \
may prefix their names, or list them only once you search for them. If there are none, stop and tell \
the user that the \`hamster\` command (package hamster-agent) must be on the PATH, and \
\`hamster mcp serve\` added as an MCP server. If a tool refuses, pass its reason on to the user, and \
do not work around it.`;

const FIXING_IN_DRAFT = `Fix with Hamster's \`read_file\`, \`edit_file_patch\`, \`write_file\` \
and \`run_sandbox_command\`, not with your own tools, so that the fixes stay in a draft. Never weaken \
or skip a test. At the end, tell the user that their files are unchanged, and that \`hamster diff\` \
shows the fixes and \`hamster apply\` takes them. Do not apply for them.`;

export function markdownFile(fields: Record<string, unknown>, body: string): string {
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${body.trim()}\n`;
}

export const setup: Skill = {
  name: 'setup',
  description:
    'Check that Hamster works in this project, and help to fix what is missing. Use when the user ' +
    "asks to set up Hamster, or when Hamster's tools are absent or a ship is not ready.",
  body: `# Set up Hamster

Hamster is a local program. It gives you a jailed, undoable draft of the project, keeps briefs and \
tasks in .hamster/, and ships them. It reads the plan files of Hamster Studio (tryhamster.com), but \
is not that service and does not sync with it.

Report first. Install or change nothing until the user agrees to that very step.

## If there are no Hamster tools

They belong to the MCP server \`hamster\`. Your client may prefix their names, or list them only once \
you search for them. If \`check_readiness\` is really not there:

1. Run \`hamster mcp serve --help\`. If the command is missing, the user must install the package \
hamster-agent as its README says, with Node 20.19, or 22.12 or newer. If it has no \`mcp serve\`, another \
program called \`hamster\` comes first on the PATH: say which, and stop.
2. If it works, add a stdio MCP server named \`hamster\` to this client, with the command \
\`hamster mcp serve\`. In Codex that is \`codex mcp add hamster -- hamster mcp serve\`.
3. Have the user restart the client.

## Readiness

Call \`check_readiness\`. Make sure that its \`project\` is the folder that the user is working in. \
Show each finding that is not ok, with its fix.

| Part | What it means here |
| --- | --- |
| key | Optional. Without one, you do the thinking. With one, Hamster's own models can. The user runs \`hamster set-key\` in their own terminal: never ask for a key, or put one in a command. |
| jail | Without one, commands would run on the host, and are refused unless the user starts the server with \`--yes\`. \`hamster doctor\` shows how to get a jail. |
| git | A ship needs a repository, a commit, a branch and an author. |
| checks | Without any, nothing is verified. Find the project's test command, and offer \`hamster config set --project checks.commands '["COMMAND"]'\`. |
| plan | Offer to write a first brief with \`create_brief\`, or \`hamster brief import\` for a task list. |

The server reads its settings once, so a changed setting needs a restart of the client. End by saying \
what is ready, and what is not.`,
};

export const ask: Skill = {
  name: 'ask-hamster',
  description:
    "Answer a question from this project's Hamster plan (briefs, tasks, blueprints, methods) and its " +
    'code, or write and change briefs and tasks. Use for what is planned, decided or left to do.',
  body: `# Ask Hamster

${USING_TOOLS}

## A question

1. Call \`ask_hamster\` with the question. It cannot see this conversation, so put in the names and \
paths that the user means. To follow up on an answer, give its \`thread\`.
2. If it answers, pass that on with its citations, and with any warning about them.
3. If it gives passages instead, the answer is yours. Read on with \`read_brief\`, \`read_task\`, \
\`read_file\` and \`search_codebase\`: the plan for what is meant and why, the code for what is true \
today. Say so where they differ.
4. Begin with the answer. Cite only what you read, as path:line. If the project does not hold the \
answer, say that, and where you looked.

For progress, \`list_briefs\` is enough.

## A change to the plan

Only when the user asks for one: \`create_brief\`, \`update_brief\`, \`create_task\` and \
\`update_task\` write under .hamster/ at once.

For a new brief, first study the code that the idea touches, and the blueprints and methods that \
\`list_briefs\` names.

${BRIEF_RULES}

Then show the waves from \`plan_brief\`, and the assumptions that the user should check.`,
};

/** The part that `ship` and `resume-hamster` share. They differ only in how they begin. */
const FOLLOWING = `## Follow it

Hamster does the scheduling, the drafts, the merges, the checks and the commits. Do none of that \
yourself, and do not edit the project or set a task's status.

Call \`ship_status\` again and again until its \`state\` is no longer \`running\`. Each call waits for \
news, so do not sleep. Tell the user briefly when a wave ends or a task is blocked. The ship lives in \
the MCP server, and stops if this session ends.

If \`crew\` is \`hamster\`, its own models work, and you only watch. If it is \`client\`, the work is \
yours: give each assignment whose \`state\` is \`open\` to one worker, just once. Take the first of \
these ways that your client has:

1. The subagent that the assignment's \`worker\` names: \`${WORKERS.worker}\` or \`${WORKERS.reviewer}\`, \
perhaps with a prefix.
2. Any general subagent that can call Hamster's tools.
3. Yourself, one assignment after another.

Start the subagents for all open assignments together, each with this prompt:

> Call Hamster's \`take_assignment\` with assignment="ID", and do what it says. Use only Hamster's \
tools, with that id in every call. End by calling \`finish_assignment\`.

When you do one yourself, those same words are your instructions. An assignment's copy of the project \
exists only inside Hamster: your own file and shell tools would act on the user's real files.

Unfinished tasks, conflicts, failed checks, reviews and their fixes come back as new assignments. If a subagent has \
ended and its assignment is still listed, give it to another, or do it yourself. Never finish one \
that nobody did. If it cannot be done, call \`finish_assignment\` with \`gave_up\` and the reason.

If the user wants to stop, call \`stop_ship\`. Finished work is kept.

## At the end

Give the user the \`report\`: the branch, what is done, what is blocked and why, and any findings \
that are still open. Claim no more than it says. Nothing has been pushed. Ask whether they want a pull \
request, and only after a yes push that branch and open one. Do not check the branch out.`;

export const ship: Skill = {
  name: 'ship',
  description:
    'Build a Hamster brief: its tasks run side by side in isolated drafts, and land on a new branch ' +
    'as checked, reviewed commits. Use when the user asks to ship, build or carry out a brief.',
  body: `# Ship a brief

${USING_TOOLS}

## Begin

1. Call \`check_readiness\`. If git has failed, show its fix and stop. No key is needed.
2. Take the brief that the user named. If they named none, call \`list_briefs\` and ask which of the \
actionable ones they mean. Never invent or rewrite tasks.
3. Call \`plan_brief\`, show its waves, and ask once whether to ship, unless the user has already said \
not to ask. Say that it makes a branch and sets task statuses in .hamster/. If \`git status\` shows \
uncommitted work, ask in the same question what becomes the branch's first commit: \`tracked\` edits, \
\`all\` of it, or \`none\`.
4. Call \`start_ship\` with \`brief\` and \`uncommitted\`. Leave \`crew\` out, unless the user has said \
whose model should work. If the branch already exists, ask whether to go on with it: that is \
\`resume\`.

${FOLLOWING}`,
};

export const resume: Skill = {
  name: 'resume-hamster',
  description:
    'Go on with a Hamster ship that was interrupted or had blocked tasks, without redoing finished ' +
    'work. Use when the user asks to resume or continue a brief.',
  body: `# Resume a ship

${USING_TOOLS}

## Begin

Call \`start_ship\` with \`resume\` set to true, and with \`brief\` if the user named one. Without it, \
Hamster goes by the current branch, an unfinished ship, or tasks in progress. If it lists several \
briefs, ask which. If it says that a ship is already under way, just follow that one.

${FOLLOWING}`,
};

function describeLens({ stance, parts }: ReviewPerspective): string {
  const headings = Object.entries(parts).map(([name, text], at) => `${at + 1}. ${name}: ${text}`);
  return `Review it ${stance}\n\n${headings.join('\n')}`;
}

export const plan: Skill = {
  name: 'plan-hamster',
  description:
    'Show the waves in which a Hamster brief would be built, and review it as a founder (ceo) or an ' +
    'engineer (eng). It changes nothing. Use when the user wants to see or challenge a plan.',
  body: `# Plan a brief

${USING_TOOLS}

Change nothing: no file, no task, no branch.

1. Take the brief that the user named. If they named none, call \`list_briefs\` and ask.
2. Call \`plan_brief\`, and show the waves as it draws them, with the reason for each ordering. That is \
the whole of a quick plan. Offer the two reviews below, unless the user asked for one.
3. For a review, call \`read_brief\`, read the code that the brief touches, and check its claims against \
that. Answer under every heading of the review. Name task ids, and cite files as path:line. Where a \
part has no finding, say so in a line.

## ceo

${describeLens(REVIEW_PERSPECTIVES.ceo)}

## eng

${describeLens(REVIEW_PERSPECTIVES.eng)}`,
};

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

export const qa: Skill = {
  name: 'qa',
  description:
    "Run the project's checks in Hamster's jail, class what fails, and fix it in a draft if asked. " +
    'Modes: diff, full, quick, regression. Use when the user asks for QA of a change or the project.',
  body: `# QA

${USING_TOOLS}

1. Call \`run_qa\`, with the \`mode\` that the user asked for. With none, it takes \`diff\` for a draft \
with changes or on a feature branch, and else \`full\`.

| Mode | Runs |
| --- | --- |
| diff | The checks for what changed |
| regression | Those for the changed files and their dependents. Only new failures count. |
| full | Everything, with coverage |
| quick | 30 seconds of lint, types and smoke tests |

2. Report its status, then each issue under its class: functional, type-safety, integration, \
performance or coverage-gap. Say which failures are new. Unverified is not passed: give the reason.
3. If something failed, offer to fix it, unless the user has already asked for that.

## Fixing

${FIXING_IN_DRAFT}

Fix the cause of one failure at a time, then call \`run_qa\` again in the same mode. If the first run \
was about the branch, give \`branch\`, or your fixes alone would become the subject. Stop after three \
rounds, or after one that cures nothing, and say what still fails.`,
};

export const retro: Skill = {
  name: 'retro',
  description:
    "Write an engineering retrospective from Hamster's figures on the git history: 7, 14 or 30 days, " +
    'or 24h. Use when the user asks for a retro, or for how the last days went.',
  body: `# Retro

${USING_TOOLS}

Call \`take_retro\`, with the \`period\` that the user asked for. Show its figures and charts as they \
are, in a code block, and work out none of your own. If there were no commits, say so and stop. \
Otherwise add the narrative.

## The narrative

${NARRATIVE_PROMPT}`,
};

/**
 * Some names end in `-hamster`, since Cursor shows skills with no prefix and has its own of those
 * names.
 */
export const skills: readonly Skill[] = [setup, ask, ship, plan, resume, review, qa, retro];

const WORKER_OPENING = `You are given the id of one assignment in a Hamster ship. First call Hamster's \
take_assignment with it, and read every page. With no id, say so and stop.

${toolRules('ID')}`;

export const workers: readonly Skill[] = [
  {
    name: WORKERS.worker,
    description:
      'Builds, repairs or fixes one task of a Hamster ship, in its own draft. Use only with an ' +
      'assignment id from ship_status.',
    body: `${WORKER_OPENING}\n\n${WORKER_PROMPT}`,
  },
  {
    name: WORKERS.reviewer,
    description:
      'Reviews or simplifies one wave of a Hamster ship. Use only with an assignment id from ' +
      'ship_status.',
    body: `${WORKER_OPENING}

## If it is a review

${REVIEWER_PROMPT}

## If it is a simplification

${SIMPLIFY_REQUEST}`,
  },
];
