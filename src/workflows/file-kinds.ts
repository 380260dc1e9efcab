/** Classifies a changed file by its path: dependencies, migrations, code, docs, or generated. */

import picomatch from 'picomatch';

/** In the order in which they are committed. Tests go with the code that they test. */
export const CONCERNS = ['dependencies', 'migrations', 'code', 'docs'] as const;
export type Concern = (typeof CONCERNS)[number];

const matcher = (...patterns: string[]): picomatch.Matcher =>
  picomatch(patterns, { dot: true, nocase: true });

const isManifest = matcher(
  '**/{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,bun.lockb,*.lock}',
  '**/{pyproject.toml,requirements*.txt,Pipfile,Cargo.toml,go.mod,go.sum,Gemfile,composer.json}',
);
export const isMigration: (path: string) => boolean = matcher(
  '**/{migrations,migrate,alembic}/**',
  '**/schema.{prisma,sql,rb}',
);
const isDocument = matcher('**/*.{md,mdx,rst,adoc}');

export function concernOf(path: string): Concern {
  if (isManifest(path)) return 'dependencies';
  if (isMigration(path)) return 'migrations';
  return isDocument(path) ? 'docs' : 'code';
}

export const isGenerated: (path: string) => boolean = picomatch(
  [
    '**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,go.sum,*.lock}',
    '**/*.{min.js,min.css,js.map,css.map}',
  ],
  { dot: true },
);
