/** How each agent is pointed at a scripted model, and what its tools are called. */

import { join } from 'node:path';

/**
 * An agent has `program`, the words that start its terminal UI; `task` and `resume`, the arguments
 * that run one task and reopen the last; `approve`, if it can hold a change back for the user;
 * `env` and `files`, its settings; and `tools`, which spell each step of a script as a call.
 */
export function describeAgents({ launcher, peersFolder, url, projects }) {
  const bin = (name) => join(peersFolder, 'node_modules/.bin', name);
  return [
    hamster(launcher, url),
    pi(bin('pi'), url),
    codex(bin('codex'), url, projects),
    opencode(bin('opencode'), url),
  ];
}

const call = (name, args) => ({ name, arguments: JSON.stringify(args) });

/** The others write to the project, so Hamster's task includes the apply. */
export function hamster(launcher, url) {
  return {
    name: 'Hamster',
    program: [process.execPath, launcher],
    task: ['run', '--apply'],
    approve: ['apply'],
    resume: ['--continue'],
    env: {
      HAMSTER_BASE_URL: url,
      HAMSTER_MODEL: 'mock',
      OPENROUTER_API_KEY: 'dummy',
      HAMSTER_RUNNER: 'bubblewrap',
    },
    files: {},
    tools: {
      read: (filepath) => call('read_file', { filepath }),
      edit: (filepath, target_text, replacement_text) =>
        call('edit_file_patch', { filepath, target_text, replacement_text }),
      write: (filepath, content) => call('write_file', { filepath, content }),
      shell: (command) => call('run_sandbox_command', { command }),
    },
  };
}

function pi(program, baseUrl) {
  const mock = { baseUrl, api: 'openai-completions', apiKey: 'dummy', models: [{ id: 'mock' }] };
  return {
    name: 'pi',
    program: [process.execPath, program],
    task: ['-p'],
    resume: ['--continue'],
    env: { PI_OFFLINE: '1' },
    files: {
      '.pi/agent/models.json': JSON.stringify({ providers: { mock } }),
      '.pi/agent/settings.json': JSON.stringify({
        defaultProvider: 'mock',
        defaultModel: 'mock',
        enableInstallTelemetry: false,
        enableAnalytics: false,
      }),
    },
    tools: {
      read: (path) => call('read', { path }),
      edit: (path, oldText, newText) => call('edit', { path, edits: [{ oldText, newText }] }),
      write: (path, content) => call('write', { path, content }),
      shell: (command) => call('bash', { command }),
    },
  };
}

function codex(program, url, projects) {
  const config = [
    'model_provider = "mock"',
    'check_for_update_on_startup = false',
    'analytics.enabled = false',
    'feedback.enabled = false',
    'features = { api_key_model_discovery = false, daemon_updates = false, plugins = false, apps = false }',
    `model_providers.mock = { name = "mock", base_url = "${url}", env_key = "OPENAI_API_KEY", wire_api = "responses" }`,
    // Its jail lets commands write to /tmp, where the stand-in for the home folder is.
    'sandbox_workspace_write.exclude_slash_tmp = true',
    ...projects.map((root) => `projects.${JSON.stringify(root)}.trust_level = "trusted"`),
  ];
  const exec = (tool, argument) => ({
    name: 'exec',
    input: `text(await tools.${tool}(${JSON.stringify(argument)}))`,
  });
  const patch = (body) => exec('apply_patch', `*** Begin Patch\n${body}\n*** End Patch\n`);
  const shell = (cmd) => exec('exec_command', { cmd });
  return {
    name: 'Codex',
    program: [process.execPath, program],
    task: ['exec', '-s', 'workspace-write'],
    resume: ['resume', '--last', '--include-non-interactive'],
    env: { OPENAI_API_KEY: 'dummy' },
    files: { '.codex/config.toml': config.join('\n') },
    tools: {
      read: (path) => shell(`cat ${path}`),
      edit: (path, from, to) => patch(`*** Update File: ${path}\n@@\n-${from}\n+${to}`),
      write: (path, text) => patch(`*** Add File: ${path}\n${text.trimEnd().replace(/^/gm, '+')}`),
      shell,
    },
  };
}

function opencode(program, baseURL) {
  const mock = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL, apiKey: 'dummy' },
    models: { mock: { limit: { context: 200_000, output: 8192 } } },
  };
  return {
    name: 'opencode',
    program: [program],
    task: ['run'],
    resume: ['--continue'],
    env: {
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    },
    files: {
      '.config/opencode/opencode.json': JSON.stringify({
        autoupdate: false,
        share: 'disabled',
        model: 'mock/mock',
        enabled_providers: ['mock'],
        provider: { mock },
      }),
    },
    tools: {
      read: (filePath) => call('read', { filePath }),
      edit: (filePath, oldString, newString) => call('edit', { filePath, oldString, newString }),
      write: (filePath, content) => call('write', { filePath, content }),
      shell: (command) => call('bash', { command }),
    },
  };
}
