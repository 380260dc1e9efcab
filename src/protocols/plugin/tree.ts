/** The installable plugin, as bytes. The same version always gives the same ones. */

import JSZip from 'jszip';
import { CODEX_MANIFEST, codexListing, manifests, PI_EXTENSION } from './manifests.ts';
import { markdownFile, skills, workers } from './skills.ts';

export type PluginTree = Map<string, Buffer>;

export const CODEX_ZIP = 'codex-directory.zip';

/**
 * Denied to the subagents, since they would act on the user's real files. Only Claude Code's copy
 * of an agent lists them: Gemini CLI refuses an agent with such a field.
 */
const CLAUDES_OWN_TOOLS = 'Bash, PowerShell, Edit, Write, NotebookEdit, Read, Grep, Glob';

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" width="512" height="512" viewBox="0 0 64 64">
  <g fill="#d98e3f">
    <circle cx="16" cy="16" r="9"/><circle cx="48" cy="16" r="9"/><ellipse cx="32" cy="37" rx="28" ry="23"/>
  </g>
  <ellipse cx="32" cy="46" rx="18" ry="13" fill="#fff3e0"/>
  <g fill="#3b2a1a">
    <circle cx="22" cy="31" r="3"/><circle cx="42" cy="31" r="3"/><ellipse cx="32" cy="40" rx="3" ry="2"/>
  </g>
</svg>
`;

const README = `# Hamster's plugin

Skills, two workers and an MCP entry that let another coding agent work in Hamster's jailed, undoable
drafts and ship its briefs. It needs the \`hamster\` command, from the package hamster-agent, on the
PATH. \`hamster plugin install <client>\` installs it.

These files were made by \`hamster plugin export\`. To change them, change Hamster's source.
`;

export async function buildTree(): Promise<PluginTree> {
  const shared: Record<string, string> = { 'README.md': README, 'assets/icon.svg': ICON };
  for (const { body, ...fields } of skills) {
    shared[`skills/${fields.name}/SKILL.md`] = markdownFile(fields, body);
  }

  const files: Record<string, string | Buffer> = { ...shared, 'pi/hamster.js': PI_EXTENSION };
  const claudeAgents = workers.map(({ body, ...fields }) => {
    const path = `claude/agents/${fields.name}.md`;
    files[`agents/${fields.name}.md`] = markdownFile(fields, body);
    files[path] = markdownFile({ ...fields, disallowedTools: CLAUDES_OWN_TOOLS }, body);
    return path;
  });
  for (const [path, value] of Object.entries(manifests(claudeAgents))) files[path] = json(value);
  files[CODEX_ZIP] = await zip({ ...shared, [CODEX_MANIFEST]: json(codexListing) });
  return new Map(Object.entries(files).map(([path, content]) => [path, Buffer.from(content)]));
}

function json(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

function zip(files: Record<string, string>): Promise<Buffer> {
  const archive = new JSZip();
  const undated = { date: new Date('2020-01-01T00:00:00Z'), createFolders: false };
  for (const [path, content] of Object.entries(files)) archive.file(path, content, undated);
  return archive.generateAsync({ type: 'nodebuffer', compression: 'DEFLATE' });
}
