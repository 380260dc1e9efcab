import * as z from 'zod';
import { PROVIDER_NAMES } from '../providers.ts';
import { setting, webAddress } from '../setting.ts';

export const providerSettings = {
  providerUrls: setting(z.partialRecord(z.enum(PROVIDER_NAMES), webAddress).default({}), {
    description:
      'By provider, its address if that is not the usual one. `--provider` and `/model` use it.',
  }),
};
