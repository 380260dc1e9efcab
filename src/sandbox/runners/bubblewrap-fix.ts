import fs from 'node:fs';
import { findProgram } from '../programs.ts';

const INSTALL_COMMANDS = {
  'apt-get': 'sudo apt-get install',
  dnf: 'sudo dnf install',
  pacman: 'sudo pacman -S',
  zypper: 'sudo zypper install',
  apk: 'sudo apk add',
};

/** The one command that would give this system a jail, given why bubblewrap failed. */
export function bubblewrapFix(reason: string): string {
  if (reason.endsWith('is not installed')) {
    const name = reason.startsWith('bwrap') ? 'bubblewrap' : 'util-linux';
    const [, install] = Object.entries(INSTALL_COMMANDS).find(([tool]) => findProgram(tool)) ?? [];
    return install ? `Run: ${install} ${name}` : `Install the package ${name}.`;
  }
  if (readKernelSetting('kernel/unprivileged_userns_clone') === '0') {
    return 'Run: sudo sysctl kernel.unprivileged_userns_clone=1';
  }
  if (readKernelSetting('user/max_user_namespaces') === '0') {
    return 'Run: sudo sysctl user.max_user_namespaces=15000';
  }

  const profile = `abi <abi/4.0>, profile bwrap ${findProgram('bwrap')} flags=(unconfined) { userns, }`;
  const allow = `echo '${profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`;
  if (readKernelSetting('kernel/apparmor_restrict_unprivileged_userns') === '1') {
    return `AppArmor keeps user namespaces from bubblewrap. Run: ${allow}`;
  }
  return `Bubblewrap needs user namespaces, which a container may forbid. If AppArmor does, run: ${allow}`;
}

function readKernelSetting(name: string): string | undefined {
  const file = `/proc/sys/${name}`;
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8').trim() : undefined;
}
