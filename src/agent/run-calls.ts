import { foldersDownTo, parentsOf } from '../draft/paths.ts';
import type { ToolCall } from '../model/model.ts';
import { type CallResult, callTool, subjectOf } from '../tools/call-tool.ts';
import type { Tool } from '../tools/tool.ts';
import { instructionsOf } from './instructions.ts';
import { REPEATING } from './prompts.ts';
import type { Outcome } from './repetition.ts';
import type { Turn } from './turn.ts';

const MAX_OVERLAPPING = 8;

/** Runs a reply's calls in order, neighbouring reads side by side, and records their results. */
export async function runCalls(turn: Turn, calls: readonly ToolCall[]): Promise<void> {
  const { watch } = turn;
  const { workspace, sightings } = turn.toolContext();
  const outcomes: Outcome[] = [];

  for (const batch of inBatches(calls, turn.tools)) {
    if (turn.signal.aborted) break;
    if (!batch.every((call) => onlyReads(call, turn.tools))) turn.claimDraft();
    for (const outcome of await Promise.all(batch.map((call) => runCall(turn, call)))) {
      recordResult(turn, outcome, watch.noteCall(outcome, workspace.draft.changes));
      outcomes.push(outcome);
    }
  }
  watch.noteReply(outcomes);
  sightings.deliver();
}

function onlyReads(call: ToolCall, tools: readonly Tool[]): boolean {
  return tools.some((tool) => tool.name === call.name && tool.onlyReads);
}

function inBatches(calls: readonly ToolCall[], tools: readonly Tool[]): ToolCall[][] {
  const batches: ToolCall[][] = [];
  for (const call of calls) {
    const last = batches.at(-1);
    const mayJoin = last && [...last, call].every((member) => onlyReads(member, tools));
    if (mayJoin && last.length < MAX_OVERLAPPING) last.push(call);
    else batches.push([call]);
  }
  return batches;
}

async function runCall(turn: Turn, call: ToolCall): Promise<Outcome> {
  const { tools, gate, emit } = turn;
  const { id, name } = call;
  const subject = subjectOf(tools, call);
  emit({ type: 'tool_start', id, name, subject });

  const onOutput = (text: string): void => emit({ type: 'tool_output', id, text });
  const result = await callTool(tools, call, gate, { ...turn.toolContext(), onOutput });
  const { outcome, text, diff } = result;
  const ok = !result.isError && !result.failed;
  emit({ type: 'tool_end', id, name, subject, ok, outcome, text, diff });
  return { call, result };
}

function recordResult(turn: Turn, outcome: Outcome, isRepeating: boolean): void {
  const { call, result } = outcome;
  const rules = newInstructions(turn, result).join('\n\n') || undefined;
  const text = [result.text, isRepeating && REPEATING, rules].filter(Boolean).join('\n\n');
  const file = result.path ? { path: result.path, isWhole: result.isWhole === true } : undefined;
  const message = { role: 'tool' as const, callId: call.id, text };
  turn.conversation.add({ type: 'message', message, rules, file });
}

/** A folder's own instructions come with the first result about a file in it. */
function newInstructions({ conversation, toolContext }: Turn, { path = '' }: CallResult): string[] {
  const { workspace } = toolContext();
  const inSystemPrompt = foldersDownTo(workspace.setup.startFolder);
  const texts: string[] = [];
  for (const folder of parentsOf(path)) {
    if (inSystemPrompt.includes(folder) || conversation.instructedFolders.has(folder)) continue;
    const text = instructionsOf(workspace, folder);
    if (text === '') continue;
    conversation.add({ type: 'instructions', folder });
    texts.push(text);
  }
  return texts;
}
