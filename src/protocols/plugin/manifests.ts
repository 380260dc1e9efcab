/** What each client reads to find the one tree of skills, workers and the MCP entry. */

import manifest from '../../../package.json' with { type: 'json' };

const PLUGIN = 'hamster';
/** Not Hamster Studio's `hamster-plugins`, so that a user can have both marketplaces. */
const MARKETPLACE = manifest.name;
export const PLUGIN_ID = `${PLUGIN}@${MARKETPLACE}`;

/** From the PATH: a plugin is shared between machines, and `npx` would download at every start. */
export const SERVER = { command: 'hamster', args: ['mcp', 'serve'] };

const description = 'Work in jailed, undoable drafts, and ship briefs as checked branches.';
const owner = { name: 'The Hamster authors' };
const { version, license } = manifest;
const identity = { name: PLUGIN, version, description, author: owner, license };
const mcpServers = { [PLUGIN]: SERVER };

const parts = { skills: './skills/', agents: './agents/', mcpServers: './mcp_config.json' };
const marketplace = {
  name: MARKETPLACE,
  owner,
  metadata: { description },
  plugins: [{ name: PLUGIN, source: './', description }],
};

const CATEGORY = 'Developer Tools';
export const CODEX_MANIFEST = '.codex-plugin/plugin.json';

/**
 * The manifest for Codex's Plugins Directory. It names no server, since that would have to be a
 * hosted one.
 */
export const codexListing = {
  ...identity,
  skills: parts.skills,
  interface: {
    displayName: 'Hamster',
    shortDescription: 'Drafts, briefs and ships',
    longDescription: `${description} It needs the hamster command, from the package ${manifest.name}.`,
    developerName: owner.name,
    category: CATEGORY,
    capabilities: ['Read', 'Write'],
    defaultPrompt: ['Check that Hamster is ready here', 'Ship one of my Hamster briefs'],
    composerIcon: './assets/icon.svg',
    logo: './assets/icon.svg',
  },
};

export function manifests(claudeAgents: string[]): Record<string, object> {
  return {
    // Copilot CLI starts a server in the plugin's folder unless `cwd` is `.`, and Codex only if it is.
    '.mcp.json': { mcpServers: { [PLUGIN]: { ...SERVER, cwd: '.' } } },
    'mcp_config.json': { mcpServers },
    '.claude-plugin/plugin.json': { ...identity, agents: claudeAgents.map((path) => `./${path}`) },
    '.claude-plugin/marketplace.json': marketplace,
    [CODEX_MANIFEST]: { ...codexListing, mcpServers: parts.mcpServers },
    '.agents/plugins/marketplace.json': {
      name: MARKETPLACE,
      interface: { displayName: 'Hamster' },
      plugins: [
        {
          name: PLUGIN,
          source: { source: 'local', path: './' },
          policy: { installation: 'AVAILABLE', authentication: 'ON_INSTALL' },
          category: CATEGORY,
        },
      ],
    },
    '.cursor-plugin/plugin.json': { ...identity, displayName: 'Hamster', ...parts },
    '.cursor-plugin/marketplace.json': marketplace,
    'gemini-extension.json': { name: PLUGIN, version, description, mcpServers },
    '.github/plugin/marketplace.json': marketplace,
    // For Copilot CLI and Antigravity. With a `$schema`, Copilot would look for agents elsewhere.
    'plugin.json': identity,
    '.grok-plugin/plugin.json': { name: PLUGIN, version, description, ...parts },
    'package.json': {
      name: `${manifest.name}-plugin`,
      version,
      description,
      license,
      type: 'module',
      keywords: ['pi-package'],
      pi: { skills: ['./skills'], extensions: ['./pi/hamster.js'] },
    },
  };
}

/** Pi's packages have no field for a server. */
export const PI_EXTENSION = `export default function hamster(pi) {
  pi.registerMcpServer('${PLUGIN}', ${JSON.stringify({ ...SERVER, description })});
}
`;
