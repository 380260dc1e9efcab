import type { ToolCall } from '../model/model.ts';
import { SetAsideError } from '../platform/damage.ts';
import { explain, HamsterError, hasCode } from '../platform/errors.ts';
import { headline } from '../platform/wording.ts';
import { parseArguments } from './arguments.ts';
import { askingThrough, withFindings } from './findings.ts';
import type { Gate } from './permission/gate.ts';
import type { Permit, Tool, ToolContext, ToolResult } from './tool.ts';

export interface CallResult extends ToolResult {
  /** The call was refused, or could not do its job. */
  isError: boolean;
}

export const CANCELLED: CallResult = {
  text: 'Cancelled: the turn was interrupted before this call finished.',
  outcome: 'cancelled',
  isError: true,
};

/** What a call is about, even if its arguments turn out to be unusable. */
export function subjectOf(tools: readonly Tool[], call: ToolCall): string {
  try {
    const tool = findTool(tools, call.name);
    return tool.subject(parseArguments(tool, call));
  } catch {
    return '';
  }
}

/**
 * The one path from a model's call to its result: parse, pass the gate, run, add diagnostics. A
 * failure that the model can act on becomes the result; a full disk or damaged state ends the turn.
 */
export async function callTool(
  tools: readonly Tool[],
  call: ToolCall,
  gate: Gate,
  context: ToolContext,
): Promise<CallResult> {
  const { workspace, signal } = context;
  const { secrets } = workspace.sandbox;
  const permit: Permit = async (need) => {
    await gate.check(need, context);
    if (need.kind === 'secret') secrets.open(need.path);
  };
  const ran = await runCall(tools, call, permit, context);
  const asking = askingThrough(permit, signal);
  const findings = signal.aborted ? [] : await workspace.languages.takeFindings(asking);
  const result = withFindings(ran, findings);
  // The conversation is stored, and must not hold a secret either.
  return { ...result, text: secrets.mask.apply(result.text) };
}

async function runCall(
  tools: readonly Tool[],
  call: ToolCall,
  permit: Permit,
  context: ToolContext,
): Promise<CallResult> {
  const { workspace, signal } = context;
  try {
    signal.throwIfAborted();
    const tool = findTool(tools, call.name);
    const args = parseArguments(tool, call);
    await workspace.sandbox.collect({ isQuick: true });
    await workspace.sandbox.secrets.findMask();

    const prepared = tool.prepare(args, context);
    for (const need of prepared.needs) await permit(need);
    signal.throwIfAborted();

    return { ...(await prepared.run(permit)), isError: false };
  } catch (error) {
    if (signal.aborted) return CANCELLED;
    if (hasCode(error, 'ENOSPC', 'EDQUOT') || error instanceof SetAsideError) throw error;
    const { message, hint } = explain(error);
    const advice = error instanceof HamsterError && hint ? `\n${hint}` : '';
    return { text: `Error: ${message}${advice}`, outcome: headline(message, 200), isError: true };
  }
}

function findTool(tools: readonly Tool[], name: string): Tool {
  const tool = tools.find((candidate) => candidate.name === name);
  if (tool) return tool;
  throw new HamsterError(`There is no tool "${headline(name)}".`, {
    hint: `The tools are ${tools.map((known) => known.name).join(', ')}.`,
  });
}
