/**
 * Finds the folders of a project that hold its packages, from its manifests and without walking the
 * tree.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { listFolder } from '../draft/files/walk.ts';
import { childPath, foldersDownTo } from '../draft/paths.ts';

const MAX_FOLDERS = 2000;

const patterns = z.array(z.string());
const members = z.object({ workspace: z.object({ members: patterns }) });
const packages = z.object({ packages: patterns });
const npmManifest = z.object({ workspaces: patterns.or(packages.transform((w) => w.packages)) });
const pythonManifest = z.object({ tool: z.object({ uv: members }) });

const MEMBER_READERS: Record<string, (text: string) => Promise<string[]>> = {
  'package.json': async (text) => npmManifest.parse(JSON.parse(text)).workspaces,
  'pnpm-workspace.yaml': async (text) =>
    packages.parse((await import('yaml')).parse(text)).packages,
  'Cargo.toml': async (text) => members.parse(await parseToml(text)).workspace.members,
  'pyproject.toml': async (text) =>
    pythonManifest.parse(await parseToml(text)).tool.uv.workspace.members,
  'go.work': async (text) => text.match(/\.\/[^\s")]+/g) ?? [],
};

/** The root, the start folder with its parents, and the members of workspaces declared there. */
export async function findPackageRoots(root: string, startFolder: string): Promise<string[]> {
  const around = foldersDownTo(startFolder);
  const found = new Set(around);
  for (const folder of around) {
    for (const pattern of await readMembers(join(root, folder))) {
      for (const member of expand(root, folder, pattern)) found.add(member);
    }
  }
  return [...found];
}

async function readMembers(folder: string): Promise<string[]> {
  const found: string[] = [];
  for (const [name, read] of Object.entries(MEMBER_READERS)) {
    const file = join(folder, name);
    if (!fs.existsSync(file)) continue;
    try {
      found.push(...(await read(new TextDecoder().decode(fs.readFileSync(file)))));
    } catch {
      // The manifest declares no workspace, or is broken, which its own tool will report.
    }
  }
  return found;
}

async function parseToml(text: string): Promise<unknown> {
  return (await import('smol-toml')).parse(text);
}

/** Any wildcard stands for every folder, and `**` for two levels: too many folders do no harm. */
function expand(root: string, start: string, pattern: string): string[] {
  const inside = (folders: string[], name?: string): string[] =>
    folders.slice(0, MAX_FOLDERS).flatMap((folder) =>
      listFolder(root, folder)
        .filter((item) => item.isDirectory() && item.name !== 'node_modules')
        .filter((item) => name === undefined || item.name === name)
        .map((item) => childPath(folder, item.name)),
    );

  let folders = [start];
  for (const name of pattern.split('/').filter((part) => part !== '' && part !== '.')) {
    const matches = inside(folders, /[*?[{]/.test(name) ? undefined : name);
    folders = name === '**' ? [...folders, ...matches, ...inside(matches)] : matches;
  }
  return folders.slice(0, MAX_FOLDERS);
}
