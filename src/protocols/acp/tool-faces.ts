/** How a tool call, or a pending change, is named in the editor. */

import type { ToolKind } from '@agentclientprotocol/sdk';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { describeToolCall } from '../../operations/reports/tool-calls.ts';
import { printableLine } from '../../platform/printable.ts';
import type { Face } from './card.ts';
import type { ProjectFiles } from './project-files.ts';

/** Other agents' edits are in the user's files by the time that they show. These are not. */
const IN_DRAFT = '(in the draft)';

const KINDS = new Map<string, ToolKind>([
  ['search_codebase', 'search'],
  ['read_file', 'read'],
  ['edit_file_patch', 'edit'],
  ['write_file', 'edit'],
  ['web_search', 'fetch'],
  ['run_sandbox_command', 'execute'],
]);

export function faceOfCall(call: { name: string; subject: string }, files: ProjectFiles): Face {
  const kind = KINDS.get(call.name) ?? 'other';
  const title = describeToolCall(call);
  return {
    name: call.name,
    kind,
    title: kind === 'edit' || kind === 'execute' ? `${title} ${IN_DRAFT}` : title,
    locations: kind === 'edit' || kind === 'read' ? files.locate(call.subject) : [],
  };
}

export function faceOfChange(diff: FileDiff, files: ProjectFiles): Face {
  return {
    kind: diff.kind === 'deleted' ? 'delete' : 'edit',
    title: `${printableLine(diff.path)}: ${diff.kind} ${IN_DRAFT}`,
    status: 'completed',
    content: files.showChange(diff),
    locations: files.locateChange(diff),
  };
}
