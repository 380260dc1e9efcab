/** Chooses the image that suits a project, says what has to run in it, and downloads it. */

import fs from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { imageName } from '../../../config/sections/sandbox.ts';
import { HamsterError, unlessMissing } from '../../../platform/errors.ts';
import type { RunnerContext } from '../runner.ts';
import { type DockerEngine, engineMessage, hasStatus, pullImage } from './engine.ts';

export interface ToolchainImage {
  /** Any of these in the project's root marks its kind. */
  files: string[];
  image: string;
  /** Succeeds where the toolchain is installed. */
  check: string;
}

const TOOLCHAINS: ToolchainImage[] = [
  { files: ['Cargo.toml'], image: 'rust:1', check: 'cargo --version' },
  { files: ['go.mod', 'go.work'], image: 'golang:1', check: 'go version' },
  {
    files: ['pyproject.toml', 'setup.py', 'requirements.txt'],
    image: 'python:3',
    check: 'python3 --version',
  },
  { files: ['pom.xml'], image: 'maven:3', check: 'javac -version' },
  { files: ['build.gradle', 'build.gradle.kts'], image: 'gradle:latest', check: 'javac -version' },
  { files: ['Gemfile'], image: 'ruby:3', check: 'ruby --version' },
  // Last, since projects in other languages often have a package.json for their front end.
  {
    files: ['package.json'],
    image: `node:${Number.parseInt(process.versions.node, 10)}`,
    check: 'node --version',
  },
];

const GENERAL_IMAGE = 'buildpack-deps:stable';

export function findToolchains(projectRoot: string): ToolchainImage[] {
  return TOOLCHAINS.filter(({ files }) =>
    files.some((file) => fs.existsSync(join(projectRoot, file))),
  );
}

export async function chooseImage(projectRoot: string, setting?: string): Promise<string> {
  const chosen = setting ?? (await devcontainerImage(projectRoot));
  return chosen ?? findToolchains(projectRoot)[0]?.image ?? GENERAL_IMAGE;
}

/** Only the image is taken: the file's mounts and arguments could open the jail. */
async function devcontainerImage(projectRoot: string): Promise<string | undefined> {
  const file = ['.devcontainer/devcontainer.json', '.devcontainer.json']
    .map((name) => join(projectRoot, name))
    .find(fs.existsSync);
  if (!file) return undefined;

  // The package's main entry loads its parts in a way that a bundle cannot follow.
  const { parse } = await import('jsonc-parser/lib/esm/main.js');
  const errors: Parameters<typeof parse>[1] = [];
  const text = new TextDecoder().decode(fs.readFileSync(file));
  const image = imageName
    .optional()
    .safeParse(parse(text, errors, { allowTrailingComma: true })?.image);
  if (image.success && errors.length === 0) return image.data;
  throw new HamsterError(`No image name can be read from ${file}.`, {
    hint: 'Repair that file, or set docker.image.',
  });
}

/** The interpreter outside the project that its virtual environment was made from. */
export function virtualEnvironmentBase(projectRoot: string): string | undefined {
  return ['.venv', 'venv']
    .map((name) => join(projectRoot, name, 'bin/python'))
    .map((python) => firstAbsoluteTarget(python))
    .find((target) => target && !target.startsWith(`${projectRoot}/`));
}

function firstAbsoluteTarget(link: string, hopsLeft = 8): string | undefined {
  if (hopsLeft === 0 || !unlessMissing(() => fs.lstatSync(link))?.isSymbolicLink())
    return undefined;
  const target = fs.readlinkSync(link);
  return isAbsolute(target)
    ? target
    : firstAbsoluteTarget(join(dirname(link), target), hopsLeft - 1);
}

/** Makes sure that the engine has `image`. A download needs the user's yes. */
export async function ensureImage(
  engine: DockerEngine,
  image: string,
  { confirm, notify }: Pick<RunnerContext, 'confirm' | 'notify'>,
): Promise<void> {
  try {
    await engine.client.getImage(image).inspect();
    return;
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }

  const hint = `Run \`docker pull ${image}\`, or set docker.image to one that you have.`;
  if (!(await confirm(`Download the Docker image ${image} to run commands in?`))) {
    throw new HamsterError(`The Docker image ${image} is not on this machine.`, { hint });
  }
  notify(`Downloading ${image}…`);
  try {
    await pullImage(engine, image);
  } catch (cause) {
    const message = `The Docker image ${image} could not be downloaded: ${engineMessage(cause)}`;
    throw new HamsterError(message, { hint, cause });
  }
}
