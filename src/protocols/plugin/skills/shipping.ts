/** `ship` and `resume-hamster` differ only in how they begin. */

import { WORKERS } from '../../mcp/ship/prompts.ts';
import { type Skill, USING_TOOLS } from '../skill.ts';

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
