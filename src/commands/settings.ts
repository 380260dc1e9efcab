/** The slash commands that set Hamster up, or change how it works. */

import manifest from '../../package.json' with { type: 'json' };
import { MODES } from '../config/modes.ts';
import { EFFORTS, PROVIDER_NAMES, PROVIDERS, type Provider } from '../config/providers.ts';
import type { Mode } from '../config/sections/agent.ts';
import type { Dialogue } from '../operations/dialogue.ts';
import { describeRules, removeRule } from '../operations/permissions.ts';
import { UsageError } from '../platform/errors.ts';
import { PermissionRules } from '../tools/permission/rules.ts';
import { oneOf, wholeNumber } from './arguments.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';

export const setup: SlashCommand = {
  name: 'setup',
  summary: 'check the key, jail, git, checks and plan, and offer fixes',
  async run(_, host) {
    const { setUp } = await import('../operations/setup.ts');
    await setUp({
      setup: host.session.workspace.setup,
      dialogue: host.dialogue,
      async reload() {
        await host.reload();
        return host.session.workspace.setup;
      },
    });
  },
};

/** The provider is an option and not a prefix, since `anthropic/…` is a model at OpenRouter and `mistral:…` is one at Ollama. */
const PROVIDER_OPTION = /(?:^|\s)--provider(?:[=\s]+(\S*)|$)/;

export const model: SlashCommand = {
  name: 'model',
  usage: '[--provider NAME] [id or words]',
  summary: 'choose the model from a list with prices, or switch provider',
  async run(argument, { session, dialogue }) {
    const option = PROVIDER_OPTION.exec(argument);
    const provider = option ? await pickProvider(option[1], dialogue) : undefined;
    if (option && !provider) return;
    const { chooseModel } = await import('../operations/model.ts');
    const typed = argument.replace(PROVIDER_OPTION, '').trim();
    await chooseModel(session, { typed, provider }, dialogue);
  },
};

async function pickProvider(
  typed: string | undefined,
  dialogue: Dialogue,
): Promise<Provider | undefined> {
  const options = PROVIDERS.map((value) => ({ label: value.label, value }));
  if (!typed) return dialogue.choose('Which provider?', options);
  const name = oneOf(typed, PROVIDER_NAMES, '--provider');
  return PROVIDERS.find((provider) => provider.name === name);
}

const EFFORT_LEVELS = ['default', ...EFFORTS] as const;

export const effort: SlashCommand = {
  name: 'effort',
  usage: '[level]',
  summary: 'choose how much the model reasons',
  async run(argument, { session, dialogue }) {
    const { settings } = session.workspace.setup;
    const question = `How much should the model reason? It is ${settings.effort ?? 'its default'} now.`;
    const options = EFFORT_LEVELS.map((value) => ({ label: value, value }));
    const level = argument
      ? oneOf(argument, EFFORT_LEVELS, '/effort')
      : await dialogue.choose(question, options);
    if (!level) return;

    const chosen = level === 'default' ? undefined : level;
    const { chooseEffort } = await import('../operations/model.ts');
    chooseEffort(session, chosen);
    dialogue.say(
      chosen
        ? `The effort is now ${chosen}. It is saved as your choice for this project.`
        : 'The model now decides how much to reason. No effort is saved for this project.',
    );
  },
};

export const MODE_MEANING: Record<Mode, string> = {
  draft: 'reads, edits and jailed commands run without asking',
  ask: 'every tool call asks first',
  plan: 'the model looks and plans, and changes nothing',
};

export const mode: SlashCommand = {
  name: 'mode',
  usage: `[${MODES.join('|')}]`,
  summary: 'choose what runs without asking',
  async run(argument, { session, dialogue }) {
    const options = MODES.map((value) => ({ label: `${value}: ${MODE_MEANING[value]}`, value }));
    const chosen = argument
      ? oneOf(argument, MODES, '/mode')
      : await dialogue.choose(`Which mode? It is ${session.mode} now.`, options);
    if (!chosen) return;
    session.mode = chosen;
    dialogue.say(`The mode is now ${chosen}: ${MODE_MEANING[chosen]}.`);
  },
};

const HOW_TO_REMOVE = 'To remove a rule, type /permissions --remove N.';

export const permissions: SlashCommand = {
  name: 'permissions',
  usage: '[--remove N]',
  summary: 'list or remove the "always" answers saved for this project',
  async run(argument, { session, dialogue }) {
    const { project } = session.workspace.draft;
    if (argument === '') {
      const advice = new PermissionRules(project).list().length > 0 ? [HOW_TO_REMOVE] : [];
      dialogue.say([describeRules(project), ...advice].join('\n'));
      return;
    }
    const typed = /^(?:--)?remove[=\s]+(.*)$/.exec(argument)?.[1];
    if (typed === undefined) throw new UsageError(HOW_TO_REMOVE);
    dialogue.say(await removeRule(project, wholeNumber(typed)));
  },
};

export const mcp: SlashCommand = {
  name: 'mcp',
  usage: '[login NAME | reload]',
  summary: 'show your MCP servers, log in to one, or start them afresh',
  async run(argument, host) {
    const name = /^login\s+(.+)$/is.exec(argument)?.[1];
    if (argument && !name && argument.toLowerCase() !== 'reload') {
      const hint = 'To change servers, run `hamster mcp` in a shell, then type /mcp reload.';
      throw new UsageError('Type /mcp, /mcp login NAME or /mcp reload.', hint);
    }
    if (name) {
      const { loginTo } = await import('../operations/mcp-login.ts');
      const { mcp: servers } = host.session;
      await loginTo(servers.named(name), servers.setup, host.dialogue);
    }
    if (argument) await host.reload();
    await showServers(host);
  },
};

async function showServers({ session, dialogue }: CommandHost): Promise<void> {
  const { all, problems, setup } = session.mcp;
  if (!setup.settings.mcp.enabled) {
    dialogue.say('The setting mcp.enabled is off, so the model gets no MCP tools.');
    return;
  }
  const { describeStatuses, statusOf } = await import('../operations/mcp.ts');
  const statuses = await Promise.all(all.map((server) => statusOf(server, dialogue.signal)));
  dialogue.say([describeStatuses(statuses), ...problems].join('\n'));
}

export const version: SlashCommand = {
  name: 'version',
  summary: 'show the versions of Hamster and Node, and the model',
  run(_, { session, dialogue }) {
    const node = `Node ${process.versions.node} on ${process.platform} ${process.arch}`;
    dialogue.say(`Hamster ${manifest.version}\nModel ${session.model.id}\n${node}`);
  },
};
