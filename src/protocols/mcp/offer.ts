/** All that `hamster mcp serve` offers. */

import { HamsterError } from '../../platform/errors.ts';
import { failureOf, type ServedTool } from './served-tool.ts';
import type { Offer } from './server.ts';
import { Shipyard } from './ship/shipyard.ts';
import { agentTools } from './tools/agent-tools.ts';
import { applyTool } from './tools/apply-tool.ts';
import { askTool } from './tools/ask-tool.ts';
import { briefTools } from './tools/brief-tools.ts';
import { checkTools } from './tools/check-tools.ts';
import { draftTools } from './tools/draft-tools.ts';
import { reportTools } from './tools/report-tools.ts';
import { shipTools } from './tools/ship-tools.ts';
import { Visit, type VisitOptions } from './visit.ts';

const INSTRUCTIONS = `Hamster gives you a draft: a private, runnable view of the user's project, \
in which commands are jailed and every step can be undone. It also keeps the project's briefs and \
tasks, and ships them.

What edit_file_patch, write_file and run_sandbox_command change stays in the draft. Your own file \
and shell tools do not see it, so do a piece of work wholly with Hamster's tools or wholly without. \
Paths are relative to the project's root. Read a file before you replace it. When you are done, call \
run_checks, and tell the user to look with \`hamster diff\` and accept with \`hamster apply\`. Do not \
run that for them, and do not work around a refusal.`;

export interface OpenOffer extends Offer {
  visit: Visit;
  close(): Promise<void>;
}

export function openOffer(options: VisitOptions): OpenOffer {
  const visit = new Visit(options);
  const shipyard = new Shipyard(visit);
  const others = [
    ...draftTools(visit),
    ...(options.allowApply ? [applyTool(visit)] : []),
    ...briefTools(async () => (await visit.setup()).project),
    askTool(visit),
    ...shipTools(shipyard),
    ...reportTools(visit),
  ];
  return {
    visit,
    instructions: INSTRUCTIONS,
    tools: [
      ...visit.place.tools,
      // These two lists pass the gate for each thing that they read, edit or run.
      ...agentTools(visit, shipyard),
      ...checkTools(visit),
      ...others.map((tool) => heedingMode(tool, visit)),
    ].map((tool) => masking(tool, visit)),
    async close() {
      await Promise.all([shipyard.stop(), visit.close()]);
    },
  };
}

/** Plan mode changes no file of the user's, and ask mode does nothing unasked. */
function heedingMode(tool: ServedTool, visit: Visit): ServedTool {
  return {
    ...tool,
    async call(args, call) {
      const { mode } = (await visit.setup()).settings;
      if (mode === 'plan' && tool.reach === 'writes') {
        throw new HamsterError('Refused. Plan mode allows no edits. Give your plan and wait.');
      }
      if (mode === 'ask') {
        const question = { title: `Call ${tool.name}?`, subject: '', notes: [], choices: [] };
        const answer = await visit.frontEnd.ask(question, call.signal);
        if (answer.approval === 'no') throw new HamsterError(`Permission denied: ${answer.reason}`);
      }
      return tool.call(args, call);
    },
  };
}

/** The one place where text leaves for the client, so whatever its route, a secret is masked here. */
function masking(tool: ServedTool, visit: Visit): ServedTool {
  return {
    ...tool,
    async call(args, call) {
      const served = await tool.call(args, call).catch(failureOf);
      const mask = await visit.findMask();
      if (typeof served === 'string') return mask.apply(served);
      if ('text' in served) return { ...served, text: mask.apply(served.text) };
      const masked = (_: string, value: unknown): unknown =>
        typeof value === 'string' ? mask.apply(value) : value;
      return { data: JSON.parse(JSON.stringify(served.data, masked)) };
    },
  };
}
