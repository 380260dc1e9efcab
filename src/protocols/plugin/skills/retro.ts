import { NARRATIVE_PROMPT } from '../../../workflows/retro/narrative.ts';
import { type Skill, USING_TOOLS } from '../skill.ts';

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
