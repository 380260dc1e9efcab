import { explainUnusedKey, findApiKey, needsKey } from '../auth/api-key.ts';
import type { AuthContext } from '../auth/auth-context.ts';
import { findProvider } from '../config/providers.ts';
import { createModel } from '../model/create-model.ts';
import { type Model, ModelError, wrapModel } from '../model/model.ts';

/** The model that the settings name, or another by its id, with the user's key. */
export async function connectModel(
  { settings, folders }: AuthContext,
  id?: string,
): Promise<Model> {
  const context = { settings, folders };
  return modelWithKey(context, (await findApiKey(context))?.key, id);
}

/** For a front end that helps the user to a key: undefined when one is needed and there is none. */
export async function connectIfAble({
  settings,
  folders,
}: AuthContext): Promise<Model | undefined> {
  const context = { settings, folders };
  const found = await findApiKey(context);
  return !found && needsKey(settings) ? undefined : modelWithKey(context, found?.key);
}

/** The error for an endpoint that needs a key and has none. It names other providers that are available. */
export async function missingKey(context: AuthContext): Promise<ModelError> {
  const { explainNoKey } = await import('./detect-providers.ts');
  const message = `There is no ${findProvider(context.settings)?.label} key yet.`;
  return new ModelError('no-key', message, { hint: await explainNoKey(context) });
}

export function modelWithKey(context: AuthContext, apiKey: string | undefined, id?: string): Model {
  const { settings, folders } = context;
  const chosen = { ...settings, model: id ?? settings.model, effort: undefined };
  const model = createModel({ settings: chosen, folders, apiKey });
  if (!apiKey && needsKey(settings)) {
    const refuse = async (): Promise<never> => {
      throw await missingKey(context);
    };
    return { ...wrapModel(model, refuse), pricing: refuse };
  }

  let notice = apiKey ? undefined : explainUnusedKey(context);
  return wrapModel(model, (request) => {
    if (notice) request.onEvent({ type: 'notice', text: notice });
    notice = undefined;
    // Read for each request, so that `/effort` reaches whoever already holds this model.
    return model.complete({ ...request, effort: request.effort ?? settings.effort });
  });
}
