/** What a draft's container may see and use, as plain data. */

import { posix } from 'node:path';
import type Docker from 'dockerode';
import { parseMemory } from '../../../config/sections/runners.ts';
import type { Settings } from '../../../config/settings.ts';
import { jailVariables } from '../variables.ts';
import type { CommandVariables } from '../variables.ts';
import type { EngineFacts } from './engine.ts';
import { isWsl } from './engine.ts';
import { resourceLimits } from './engine.ts';

export const CONTAINER_LABEL = 'hamster.project';

export const HOME = '/hamster/home';
const TEMP = '/hamster/tmp';

export interface ContainerHost {
  platform: NodeJS.Platform;
  kernelRelease: string;
  /** As `uid:gid`. Windows has none. */
  user: string | undefined;
}

export interface ContainerMount {
  source: string;
  /** A path in the container. */
  target: string;
  isReadOnly?: boolean;
}

export interface ContainerPlan {
  host: ContainerHost;
  facts: EngineFacts;
  image: string;
  limits: Settings['docker'];
  projectRoot: string;
  viewFolder: string;
  homeFolder: string;
  tempFolder: string;
  /** What the container sees of the host besides the three folders above. */
  mounts: ContainerMount[];
  /** `none`, `host`, or `container:<id>` to share another's loopback. */
  network: string;
}

export function containerSpec(blueprint: ContainerPlan): Docker.ContainerCreateOptions {
  const { host, facts, limits, projectRoot } = blueprint;
  const mounts: ContainerMount[] = [
    { source: blueprint.viewFolder, target: containerPath(projectRoot) },
    { source: blueprint.homeFolder, target: HOME },
    { source: blueprint.tempFolder, target: TEMP },
    ...blueprint.mounts,
  ];
  return {
    Image: blueprint.image,
    User: containerUser(host, facts),
    WorkingDir: '/',
    Labels: { [CONTAINER_LABEL]: projectRoot },
    Healthcheck: { Test: ['NONE'] },
    HostConfig: {
      AutoRemove: true,
      Init: true,
      NetworkMode: blueprint.network,
      CapDrop: ['ALL'],
      // SELinux would deny the mounts, and relabelling them would change the user's files.
      SecurityOpt: [
        'no-new-privileges',
        ...(hasFeature(facts, 'selinux') ? ['label=disable'] : []),
      ],
      // With remapped ids, what a command writes would not be the user's.
      UsernsMode: hasFeature(facts, 'userns') ? 'host' : '',
      ReadonlyRootfs: true,
      // Files in `/tmp` count as memory and outlast a command, so they may take only half of the
      // limit.
      Tmpfs: { '/tmp': `exec,mode=1777,size=${Math.floor(parseMemory(limits.memory) / 2)}` },
      Mounts: mounts.map(({ source, target, isReadOnly = false }) => ({
        Type: 'bind',
        Source: source,
        Target: target,
        ReadOnly: isReadOnly,
      })),
      LogConfig: { Type: 'none', Config: {} },
      ...resourceLimits(limits, facts),
    },
  };
}

/** The ids inside the container whose files belong to the user outside it. */
function containerUser(
  { platform, kernelRelease, user }: ContainerHost,
  facts: EngineFacts,
): string {
  const isLinuxDesktop =
    platform === 'linux' && !isWsl(kernelRelease) && facts.OperatingSystem === 'Docker Desktop';
  return hasFeature(facts, 'rootless') || isLinuxDesktop ? '0:0' : (user ?? '0:0');
}

function hasFeature({ SecurityOptions }: EngineFacts, name: string): boolean {
  return SecurityOptions?.some((option) => option.split(',').includes(`name=${name}`)) ?? false;
}

/** A POSIX path stays as it is. `C:\code` becomes `/c/code`, as in Git Bash. */
export function containerPath(root: string, relative = ''): string {
  if (root.startsWith('/')) return posix.join(root, relative);
  const slashed = `${root}/${relative}`
    .replaceAll('\\', '/')
    .replace(/^\/\/\?\/(UNC)?/, '')
    .replace(/^([A-Za-z]):/, (_, drive: string) => `/${drive.toLowerCase()}`)
    .replace(/^\/+wsl(\$|\.localhost)\/[^/]+/i, '');
  return posix.resolve('/', slashed);
}

/** The image supplies PATH and its toolchain's variables; the host's would name nothing in it. */
export function containerVariables(
  inherited: NodeJS.ProcessEnv,
  passed: CommandVariables,
): CommandVariables {
  return {
    // The official images point these at folders that are read-only here.
    CARGO_HOME: `${HOME}/.cargo`,
    GOPATH: `${HOME}/go`,
    ...jailVariables({
      inherited: { TZ: inherited.TZ, USER: inherited.USER ?? inherited.USERNAME, LANG: 'C.UTF-8' },
      passed,
      homeFolder: HOME,
      tempFolder: TEMP,
    }),
  };
}
/* FORWARD */ export { resourceLimits as resources } from './engine.ts';
/* FORWARD */ export { droppedLimits } from './engine.ts';
