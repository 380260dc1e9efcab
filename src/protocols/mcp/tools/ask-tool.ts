import * as z from 'zod';
import { describeDoubts } from '../../../operations/reports/briefs.ts';
import { gatherLeads } from '../leads.ts';
import { type ServedTool, serveTool } from '../served-tool.ts';
import type { Visit } from '../visit.ts';

const MAX_QUESTION_CHARACTERS = 100_000;

export function askTool(visit: Visit): ServedTool {
  return serveTool({
    name: 'ask_hamster',
    description:
      "Ask about the project's plan (briefs, blueprints, methods) and code. With a model of its " +
      'own, Hamster answers and cites files. Without, it gives the passages that bear on it most.',
    // It can spend the user's key, and clients call a tool that only reads without asking.
    reach: 'drafts',
    isOpenWorld: true,
    parameters: {
      question: z.string().trim().min(1).max(MAX_QUESTION_CHARACTERS),
      thread: z.string().optional().describe("an earlier answer's, to follow it up"),
    },
    async run({ question, thread }, { signal }) {
      const setup = await visit.setup();
      const { connectIfAble } = await import('../../../agent/connect.ts');
      const model = await connectIfAble(setup);
      if (!model) return visit.inDraft(signal, (at, stop) => gatherLeads(at, question, stop));

      const pending = await visit.inDraft(signal, async ({ draft, sandbox }) => {
        await sandbox.collect();
        return new Map(draft.changes);
      });
      const adviser = { setup, model, frontEnd: visit.frontEnd, signal, pending };
      const { askAboutProject } = await import('../../../briefs/advice/ask.ts');
      const answered = await askAboutProject(adviser, question, thread);
      const notes = [...describeDoubts(answered), `To follow up, give thread=${answered.thread}`];
      return [answered.answer, ...notes.map((note) => `[${note}]`)].join('\n');
    },
  });
}
