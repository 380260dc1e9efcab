import { expect, it } from 'vitest';
import { writeReference, writeSettingsSchema } from '../scripts/reference.ts';

it('has a reference that matches the code; `npm run docs` makes it again', async () => {
  await expect(await writeReference()).toMatchFileSnapshot('../docs/reference.md');
  await expect(writeSettingsSchema()).toMatchFileSnapshot('../docs/settings.schema.json');
});
