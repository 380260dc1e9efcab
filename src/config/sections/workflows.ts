/** The settings of ship and code review. */

import * as z from 'zod';
import { group, setting } from '../setting.ts';

export const MAX_JOBS = 32;

export const shipSettings = {
  ship: group({
    jobs: setting(z.int().min(1).max(MAX_JOBS).default(4), {
      description: 'How many tasks of a wave are worked on at once. `--jobs` overrides it.',
    }),
    workerModel: setting(z.string().trim().min(1).optional(), {
      description: 'The model that builds and repairs tasks. By default, `model`.',
    }),
    reviewerModel: setting(z.string().trim().min(1).optional(), {
      description: "The model that reviews and simplifies a wave. By default, the workers'.",
    }),
    reviewLines: setting(z.int().min(0).default(150), {
      description:
        'A wave of fewer changed lines gets no reviewer, unless it touches auth, payments or migrations.',
    }),
  }),
};

export const reviewSettings = {
  review: group({
    maxLines: setting(z.int().positive().default(10_000), {
      description: 'The most changed lines that one code review sends to the model.',
    }),
  }),
  qa: group({
    coverage: setting(z.number().min(0).max(100).default(50), {
      description: '`qa full` reports a file that has less than this percentage of lines covered.',
      safeInProject: true,
    }),
  }),
};
