/** The ways into a draft that the user has opened by name. */

import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { findProvider, PROVIDERS } from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';

const NEVER_PASSED = /^(OPENROUTER_API_KEY|HAMSTER_.*(KEY|TOKEN))$/i;
const KEY_VARIABLES = PROVIDERS.flatMap(({ keyVariables }) => keyVariables);
/** Local servers are given words such as `ollama` for a key, and those are no secrets. */
const SHORTEST_KEY = 16;

/** Whether a variable may pay for a model. No command gets one, or is offered one, by itself. */
export function isModelKey(name: string): boolean {
  return NEVER_PASSED.test(name) || KEY_VARIABLES.includes(name.toUpperCase());
}

/** The keys in the providers' variables. Some have no form by which they could be known. */
export function modelKeys(): [name: string, value: string][] {
  return KEY_VARIABLES.flatMap((name) => {
    const value = process.env[name]?.trim() ?? '';
    return value.length < SHORTEST_KEY ? [] : [[name, value]];
  });
}

/** No setting hands a command the key that pays for the model. The project may need another's. */
function canBePassed(name: string, settings: Settings): boolean {
  const inUse = findProvider(settings)?.keyVariables ?? [];
  return !NEVER_PASSED.test(name) && !inUse.includes(name.toUpperCase());
}

export function describeDoors(settings: Settings): string[] {
  const { reveal, passEnv, services } = settings;
  return [
    ...reveal.map((path) => `reveal ${path}`),
    ...passEnv.filter((name) => canBePassed(name, settings)).map((name) => `passEnv ${name}`),
    ...services.map((service) => `service ${service}`),
  ];
}

/** A symbol: it follows a copy of the settings, and no JSON of them can hold it. */
const EXTRA = Symbol('variables');

export interface ExtraVariables {
  secret: Record<string, string>;
  plain: Record<string, string>;
}

type WithExtraVariables = Settings & { [EXTRA]?: ExtraVariables };

/** Settings under which every command also gets these variables. The secret ones are masked. */
export function withVariables(settings: Settings, given: ExtraVariables): WithExtraVariables {
  return { ...settings, [EXTRA]: given };
}

export function passedVariables(settings: WithExtraVariables): Record<string, string> {
  return { ...settings[EXTRA]?.plain, ...secretVariables(settings) };
}

export function secretVariables(settings: WithExtraVariables): Record<string, string> {
  return { ...inheritedVariables(settings), ...settings[EXTRA]?.secret };
}

function inheritedVariables(settings: Settings): Record<string, string> {
  return Object.fromEntries(
    settings.passEnv.flatMap((name) => {
      const value = process.env[name];
      return value === undefined || !canBePassed(name, settings) ? [] : [[name, value]];
    }),
  );
}

/** A path from the settings: relative to the project's root, absolute, or starting with `~/`. */
export function resolveSettingPath(projectRoot: string, path: string): string {
  return path.startsWith('~/') ? resolve(homedir(), path.slice(2)) : resolve(projectRoot, path);
}

/** The port that an entry of `services` names, or undefined for a socket's path. */
export function portOf(service: number | string): number | undefined {
  return /^\d+$/.test(String(service)) ? Number(service) : undefined;
}
