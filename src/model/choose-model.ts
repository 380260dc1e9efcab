import { distance } from 'fastest-levenshtein';
import { printableLine } from '../platform/printable.ts';
import { listSome } from '../platform/wording.ts';
import type { ModelInfo } from './catalogue.ts';
import type { Endpoint } from './endpoint.ts';
import { DEFAULT_MODEL } from './model.ts';
import { ModelError } from './model-error.ts';

/** The newest Claude Sonnet that is listed under its own id. */
export function newestSonnet(models: readonly ModelInfo[]): string | undefined {
  const versioned = models.flatMap(({ id }) => {
    const version = /^(?:anthropic\/)?claude-sonnet-(\d+(?:[.-]\d\d?)*)$/.exec(id)?.[1];
    return version ? [{ id, version }] : [];
  });
  versioned.sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }));
  return versioned[0]?.id;
}

/** The model for an endpoint with no default, when the user named none. */
export function chooseModel(models: readonly ModelInfo[], endpoint: Endpoint): string | undefined {
  // Azure lists the models that could be deployed, but a request must name a deployment.
  if (endpoint.provider?.name === 'azure') return undefined;
  const mayBeOpenRouter = models.length === 0 && !endpoint.provider;
  if (mayBeOpenRouter || models.some(({ id }) => id === DEFAULT_MODEL)) return DEFAULT_MODEL;

  const usable = models.filter(({ id, tools }) => tools !== false && !/embed/i.test(id));
  // Among several models that may cost money, the choice is the user's.
  const mayGuess = endpoint.place === 'this-machine' || usable.length === 1;
  return newestSonnet(usable) ?? (mayGuess ? usable[0]?.id : undefined);
}

export function mustChoose(models: readonly ModelInfo[], endpoint: Endpoint): ModelError {
  const ids = printableLine(listSome(models.map(({ id }) => id)));
  const isAzure = endpoint.provider?.name === 'azure';
  const which = isAzure ? "Give your deployment's name." : `It has ${ids || 'none yet'}.`;
  return new ModelError('unknown-model', `No model is set for ${endpoint.name}.`, {
    hint: `Name one with HAMSTER_MODEL or the \`model\` setting. ${which}`,
  });
}

/** Up to three listed ids that resemble `wanted`, the likeliest first. */
export function nearestModels(wanted: string, models: readonly ModelInfo[]): string[] {
  const typed = wanted.toLowerCase();
  const gap = (id: string): number => {
    const whole = id.toLowerCase();
    const withoutVendor = whole.slice(whole.indexOf('/') + 1);
    const edits = Math.min(distance(typed, whole), distance(typed, withoutVendor));
    return whole.includes(typed) ? edits / whole.length : edits;
  };
  return models
    .filter(({ id, tools }) => id !== wanted && tools !== false)
    .map(({ id }) => ({ id, gap: gap(id) }))
    .filter((model) => model.gap <= Math.max(2, typed.length / 3))
    .sort((a, b) => a.gap - b.gap)
    .slice(0, 3)
    .map(({ id }) => id);
}
