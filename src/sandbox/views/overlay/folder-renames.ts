/**
 * Lets commands rename the project's folders, which an overlay refuses with EXDEV to anyone but
 * root. Each command runs under a small program that the kernel shows every rename before it is
 * made. Where the overlay would refuse, that program builds the folder anew from hard links, which
 * makes it the upper layer's own, and answers that the rename has worked.
 *
 * It is in Perl because it needs system calls that Node lacks, and Linux systems have Perl. It runs
 * inside the jail with the command's own rights, so it can do nothing that the command could not.
 */

import fs from 'node:fs';
import { unlessMissing } from '../../../platform/errors.ts';
import type { CommandLine } from '../../runners/runner.ts';
import {
  ALLOW,
  CALL_OFFSET,
  CONVENTION_OFFSET,
  encodeFilter,
  IF_EQUAL,
  type Instruction,
  LOAD,
  RETURN,
} from '../../runners/seccomp.ts';
import { invocationOf } from '../../runners/shell.ts';
import { TEMPORARY_PREFIX } from '../placing.ts';

/** Always in the jail, unlike a version manager's, and the same for every command. */
const PERL_PLACES = ['/usr/bin/perl', '/bin/perl', '/run/current-system/sw/bin/perl'];

/** A processor's `AUDIT_ARCH` and its numbers for the calls. One that it lacks is 0. */
const CALLS: Partial<Record<NodeJS.Architecture, Calls>> = {
  x64: { arch: 0xc000003e, rename: 82, renameat: 264, renameat2: 316, seccomp: 317, prctl: 157 },
  arm64: { arch: 0xc00000b7, rename: 0, renameat: 38, renameat2: 276, seccomp: 277, prctl: 167 },
  riscv64: { arch: 0xc00000f3, rename: 0, renameat: 0, renameat2: 276, seccomp: 277, prctl: 167 },
};

interface Calls {
  arch: number;
  rename: number;
  renameat: number;
  renameat2: number;
  seccomp: number;
  prctl: number;
}

/**
 * No rename has a sixth argument. With this one, it is the program's own and goes straight through.
 */
const OWN_CALL = 0x48414d53;
const SIXTH_ARGUMENT_OFFSET = 56;
const NOTIFY = 0x7fc00000;

/** It loads no module, since a minimal Perl has few and each would slow every command. */
const PROGRAM = String.raw`
my ($filter, $RENAME, $RENAMEAT2, $SECCOMP, $PRCTL) = splice(@ARGV, 0, 5);
my ($AT_CWD, $EXDEV, $EXCHANGE, $GO_ON, $PIDFD_OPEN) = (-100, 18, 2, 1, 434);
my ($RECEIVE, $ANSWER) = (0xc0502100, 0xc0182101);
delete $ENV{PERL_SKIP_LOCALE_INIT};

sub become_command {
  exec { $ARGV[0] } @ARGV;
  print STDERR "$ARGV[0]: ", ($! == 2 ? "command not found" : $!), "\n";
  exit($! == 2 ? 127 : 126);
}

# The command may neither trace this process nor take its descriptors. This has to come before the
# fork, since the command may run before this process does again. An exec undoes it for the command.
syscall($PRCTL + 0, 4, 0, 0, 0, 0);

# With flag 32, from Linux 5.19, a signal does not cut short a rename that is being looked at.
$filter = pack("H*", $filter);
my $program = pack("S x6 P", length($filter) / 8, $filter);
my $descriptor = syscall($SECCOMP + 0, 1, 8 | 32, $program);
$descriptor = syscall($SECCOMP + 0, 1, 8, $program) if $descriptor < 0;
become_command() if $descriptor < 0;
open(my $requests, "+<&=", $descriptor);

# Only an ancestor may read a process's memory, so orphans have to stay below this one.
syscall($PRCTL + 0, 36, 1, 0, 0, 0);
my $command = fork() // die "fork: $!\n";
become_command() if $command == 0;
$0 = "hamster-renames";
$SIG{$_} = "IGNORE" for qw(HUP INT QUIT TERM PIPE USR1 USR2 ALRM);
$SIG{CHLD} = sub {};
close($_) for STDIN, STDOUT, STDERR;

# Returns the error's number, or 0.
sub move {
  my ($from, $to, $flags) = @_;
  return syscall($RENAMEAT2 + 0, $AT_CWD, $from, $AT_CWD, $to, $flags + 0, ${OWN_CALL}) ? $! + 0 : 0;
}

sub names_in {
  opendir(my $folder, $_[0]) or die $! + 0, "\n";
  return grep { $_ ne "." && $_ ne ".." } readdir($folder);
}

sub link_tree {
  my ($from, $to) = @_;
  my @stats = lstat($from);
  if (!-d _) { link($from, $to) or die $! + 0, "\n"; return }
  mkdir($to, 0700) or die $! + 0, "\n";
  link_tree("$from/$_", "$to/$_") for names_in($from);
  chmod($stats[2] & 07777, $to);
  utime($stats[8], $stats[9], $to);
}

# Removes the files that have a second name, so one that was written meanwhile stays.
sub unlink_tree {
  my ($tree) = @_;
  my @stats = lstat($tree) or return;
  if (!-d _) { unlink($tree) if $stats[3] > 1; return }
  chmod($stats[2] | 0700, $tree);
  unlink_tree("$tree/$_") for eval { names_in($tree) };
  rmdir($tree);
}

# The new folder appears whole, in one step, before the old one loses a file.
sub move_by_links {
  my ($from, $to, $flags) = @_;
  my ($old_parent, $new_parent) = map { m{^(.*)/}s } $from, $to;
  my $temporary = "$new_parent/${TEMPORARY_PREFIX}$$-" . int(rand(1e9));
  return $EXDEV if (stat($old_parent))[0] != (stat($new_parent))[0];
  my $error = eval { link_tree($from, $temporary); 1 } ? move($temporary, $to, $flags) : $@ + 0;
  unlink_tree($error ? $temporary : $from);
  return $error;
}

# The path holds its folder open, as the command's own may lie in what is moved.
sub path_of {
  my ($pid, $memory, $folder, $address, $held) = @_;
  sysseek($memory, $address, 0) && sysread($memory, my $bytes, 4096) or return;
  my ($text) = $bytes =~ /^([^\0]+)\0/ or return;
  $folder = unpack("l", pack("Q", $folder));
  my $start = $text =~ m{^/} ? "root" : $folder == $AT_CWD ? "cwd" : "fd/$folder";
  $text =~ s{^/proc/(thread-)?self/}{/proc/$pid/};
  my ($parent, $name) = "/proc/$pid/$start/$text" =~ m{^(.*)/([^/]+)/*\z}s or return;
  opendir(my $handle, $parent) or return;
  push(@$held, $handle);
  return "/proc/self/fd/" . fileno($handle) . "/$name";
}

# Returns the error's number, or nothing for a rename that the kernel is to make itself.
sub handle {
  my ($pid, $call, @given) = @_;
  @given = ($AT_CWD, $given[0], $AT_CWD, $given[1]) if $call == $RENAME;
  my $flags = $call == $RENAMEAT2 ? $given[4] & 0xffffffff : 0;
  my @held;
  open(my $memory, "<", "/proc/$pid/mem") or return;
  my $from = path_of($pid, $memory, @given[0, 1], \@held) // return;
  return if !(lstat($from) && -d _) || $flags & $EXCHANGE;
  my $to = path_of($pid, $memory, @given[2, 3], \@held) // return;
  my $error = move($from, $to, $flags);
  return $error == $EXDEV ? move_by_links($from, $to, $flags) : $error;
}

sub answer {
  my $request = "\0" x 80;
  ioctl($requests, $RECEIVE, $request) or return;
  my ($id, @call) = unpack("a8 L x4 l x12 Q5", $request);
  my $error = handle(@call);
  my $reply = pack("a8 q l L", $id, 0, -($error // 0), defined($error) ? 0 : $GO_ON);
  ioctl($requests, $ANSWER, $reply);
}

# What the command leaves running is served for as long as the jail would let it live.
my $ended = syscall($PIDFD_OPEN, $command, 0);
my ($status, $grace) = (undef, 0.1);
while (1) {
  my $pid;
  while (($pid = waitpid(-1, 1)) > 0) { $status = $? if $pid == $command }
  last if defined($status) && ($pid < 0 || $grace <= 0);
  my $ready = "";
  vec($ready, $descriptor, 1) = 1;
  vec($ready, $ended, 1) = 1 if $ended >= 0 && !defined($status);
  my ($count, $left) = select($ready, undef, undef, defined($status) || $ended < 0 ? $grace : undef);
  $grace = $left if defined($status);
  answer() if $count > 0 && vec($ready, $descriptor, 1);
}
exit($status & 127 ? 128 + ($status & 127) : $status >> 8);
`;

/**
 * The program comes in a variable, or `ps` would print all of it. Without the other, Perl would
 * load the locale, and complain of one that is not installed. The command gets neither.
 */
export const RENAME_VARIABLES = { HAMSTER_RENAMES: PROGRAM, PERL_SKIP_LOCALE_INIT: '1' };

/** Why this machine cannot supervise renames, if it cannot. Cheap enough to ask every time. */
export function findRenameObstacle(): { reason: string; fix: string } | undefined {
  const cannot = (cause: string, fix: string): { reason: string; fix: string } => ({
    reason: `folders could not be renamed in it, since ${cause}`,
    fix,
  });
  if (!CALLS[process.arch]) return cannot(`this is ${process.arch}`, 'Use the clone view.');
  if (!findPerl()) return cannot('Perl is not installed', 'Install perl.');
  const scope = unlessMissing(() => fs.readFileSync('/proc/sys/kernel/yama/ptrace_scope', 'utf8'));
  const isClosed = Number(scope) > 1;
  return isClosed
    ? cannot('kernel.yama.ptrace_scope is above 1', 'Use the clone view.')
    : undefined;
}

/** The result needs `RENAME_VARIABLES`. */
export function withFolderRenames(command: CommandLine): string[] {
  const { program, args } = invocationOf(command);
  const [calls, perl] = [CALLS[process.arch], findPerl()];
  if (!calls || !perl) return [program, ...args];
  const numbers = [calls.rename || -1, calls.renameat2, calls.seccomp, calls.prctl].map(String);
  return [
    perl,
    '-e',
    'eval delete $ENV{HAMSTER_RENAMES}; die $@',
    '--',
    filterFor(calls),
    ...numbers,
    program,
    ...args,
  ];
}

function findPerl(): string | undefined {
  const place = PERL_PLACES.find(fs.existsSync);
  return place && fs.realpathSync.native(place);
}

function filterFor({ arch, rename, renameat, renameat2 }: Calls): string {
  const calls = [rename, renameat, renameat2].filter(Boolean);
  const filter: Instruction[] = [
    [LOAD, CONVENTION_OFFSET],
    [IF_EQUAL, arch, 0, calls.length + 1],
    [LOAD, CALL_OFFSET],
    ...calls.map((call, index): Instruction => [IF_EQUAL, call, calls.length - index, 0]),
    [RETURN, ALLOW],
    [LOAD, SIXTH_ARGUMENT_OFFSET],
    [IF_EQUAL, OWN_CALL, 0, 1],
    [RETURN, ALLOW],
    [RETURN, NOTIFY],
  ];
  return encodeFilter(filter).toString('hex');
}
