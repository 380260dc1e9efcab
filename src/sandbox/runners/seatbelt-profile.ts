/** The Seatbelt profile for one command. Where two rules match, the later one decides. */

import { foldersAbove } from '../given/host-paths.ts';

/** All paths are real ones: Seatbelt sees `/private/tmp`, never `/tmp`. */
export interface SeatbeltAccess {
  /** Folders that cannot be read, such as the home folder and the real project. */
  closed: readonly string[];
  /** What can be read in them all the same: toolchains and package caches. */
  readable: readonly string[];
  /** What stays closed even there: credential files, Hamster's state. */
  hidden: readonly string[];
  /** Files that the user has revealed. */
  revealed: readonly string[];
  writable: readonly string[];
  /** The host's sockets that may be used. */
  sockets: readonly string[];
  network: boolean;
  /** The loopback is shared, so a proxy there would be a way onto the network. */
  proxyPorts: readonly string[];
}

export interface SeatbeltProfile {
  text: string;
  /** `NAME=path` pairs. Paths travel apart from the text, so no file name can add a rule. */
  parameters: string[];
}

/** User lookup, logging, preferences, power and fonts. Nothing that starts a program. */
const BASIC_SERVICES = [
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.opendirectoryd.membership',
  'com.apple.system.notification_center',
  'com.apple.system.logger',
  'com.apple.logd',
  'com.apple.bsd.dirhelper',
  'com.apple.FSEvents',
  'com.apple.cfprefsd.daemon',
  'com.apple.cfprefsd.agent',
  'com.apple.PowerManagement.control',
  'com.apple.fonts',
  'com.apple.FontObjectsServer',
];

/** Name lookup, proxy settings and certificate checks. The keychain stays out of reach. */
const NETWORK_SERVICES = [
  'com.apple.SystemConfiguration.DNSConfiguration',
  'com.apple.SystemConfiguration.configd',
  'com.apple.networkd',
  'com.apple.trustd.agent',
  'com.apple.ocspd',
];

const NAME_LOOKUP_SOCKET = '/private/var/run/mDNSResponder';

/** The language and region, the chosen Xcode, and Java's own. Other programs' may hold tokens. */
const PREFERENCES = [
  'kCFPreferencesAnyApplication',
  'com.apple.dt.Xcode',
  'com.apple.java.util.prefs',
];

const BASIC_RULES = [
  '(version 1)',
  '(deny default)',
  '(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm)',
  // These would give the arguments and variables of the user's other programs.
  '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
  // Java and V8 learn about the processor through calls that count as writes.
  '(allow sysctl-write (sysctl-name "kern.grade_cputype" "kern.tcsm_enable"))',
  '(allow system-socket (socket-domain AF_UNIX) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))',
  '(allow signal process-info* mach-priv-task-port (target same-sandbox))',
  '(allow iokit-get-properties)',
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  '(allow mach-lookup (local-name "com.apple.cfprefsd.agent"))',
  ...PREFERENCES.map((name) => `(allow user-preference-read (preference-domain "${name}"))`),
  '(allow file-read*)',
  '(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))',
  '(allow file-ioctl (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/dtracehelper"))',
  // A command may make terminals. The user's own lack the mark that those get, and stay closed.
  '(allow pseudo-tty)',
  '(allow file-write-data file-ioctl (literal "/dev/ptmx"))',
  '(deny file-read-data (regex #"^/dev/ttys"))',
  '(allow file-read-data file-write* file-ioctl (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))',
];

export function seatbeltProfile(access: SeatbeltAccess): SeatbeltProfile {
  const parameters: string[] = [];
  function parameter(path: string): string {
    const name = `PATH_${parameters.length}`;
    parameters.push(`${name}=${path}`);
    return `(param "${name}")`;
  }
  const under = (path: string): string => `(subpath ${parameter(path)})`;

  const { network, writable } = access;
  const services = [...BASIC_SERVICES, ...(network ? NETWORK_SERVICES : [])];
  const sockets = [...writable, ...access.sockets, ...(network ? [NAME_LOOKUP_SOCKET] : [])];
  const addresses = network ? '"*:*"' : '"localhost:*"';
  const rules = [
    ...BASIC_RULES,
    ...services.map((name) => `(allow mach-lookup (global-name "${name}"))`),
    ...access.closed.map((path) => `(deny file-read* ${under(path)})`),
    ...access.readable.map((path) => `(allow file-read* ${under(path)})`),
    ...access.hidden.map((path) => `(deny file-read* ${under(path)})`),
    ...access.revealed.map((path) => `(allow file-read* ${under(path)})`),
    ...writable.map((path) => `(allow file-read* file-write* ${under(path)})`),
    // Resolving a path in the view looks at each closed folder above it.
    '(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))',
    // Bun and `getcwd` also list those folders. That shows the names in them, and no file.
    ...[...new Set(writable.flatMap(foldersAbove))].map(
      (path) => `(allow file-read-data (literal ${parameter(path)}))`,
    ),
    `(allow network-bind network-inbound (local ip ${addresses}))`,
    `(allow network-outbound (remote ip ${addresses}))`,
    ...(network ? [] : access.proxyPorts).map(
      (port) => `(deny network-outbound (remote ip "localhost:${port}"))`,
    ),
    ...writable.map(
      (path) => `(allow network-bind network-inbound (local unix-socket ${under(path)}))`,
    ),
    ...sockets.map((path) => `(allow network-outbound (remote unix-socket ${under(path)}))`),
  ];
  return { text: rules.join('\n'), parameters };
}
