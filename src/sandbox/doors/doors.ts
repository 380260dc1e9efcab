/** The ways into a draft that the user has opened by name. */

import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';

/** No setting hands a command the key that pays for the model. */
const NEVER_PASSED = /^(OPENROUTER_API_KEY|HAMSTER_.*(KEY|TOKEN))$/i;

export function canBePassed(name: string): boolean {
  return !NEVER_PASSED.test(name);
}

export function describeDoors({ reveal, passEnv, services }: Settings): string[] {
  return [
    ...reveal.map((path) => `reveal ${path}`),
    ...passEnv.filter(canBePassed).map((name) => `passEnv ${name}`),
    ...services.map((service) => `service ${service}`),
  ];
}

/** A symbol: it follows a copy of the settings, and no JSON of them can hold it. */
const GIVEN = Symbol('variables');

export interface GivenVariables {
  secret: Record<string, string>;
  plain: Record<string, string>;
}

type WithGiven = Settings & { [GIVEN]?: GivenVariables };

/** Settings under which every command also gets these variables. The secret ones are masked. */
export function withVariables(settings: Settings, given: GivenVariables): WithGiven {
  return { ...settings, [GIVEN]: given };
}

export function passedVariables(settings: WithGiven): Record<string, string> {
  return { ...settings[GIVEN]?.plain, ...secretVariables(settings) };
}

export function secretVariables(settings: WithGiven): Record<string, string> {
  return { ...inheritedVariables(settings), ...settings[GIVEN]?.secret };
}

function inheritedVariables({ passEnv }: Settings): Record<string, string> {
  return Object.fromEntries(
    passEnv.flatMap((name) => {
      const value = process.env[name];
      return value === undefined || NEVER_PASSED.test(name) ? [] : [[name, value]];
    }),
  );
}

/** A path from the settings: relative to the project's root, absolute, or starting with `~/`. */
export function locate(projectRoot: string, path: string): string {
  return path.startsWith('~/') ? resolve(homedir(), path.slice(2)) : resolve(projectRoot, path);
}

/** The port that an entry of `services` names, or undefined for a socket's path. */
export function portOf(service: number | string): number | undefined {
  return /^\d+$/.test(String(service)) ? Number(service) : undefined;
}
