// Package shell gives each episode a confined Linux machine with a shell.
//
// A [Host] starts machines. A [Machine] runs the policy's commands, reads and writes its files, forks, and runs
// a verifier as a [Job] that the policy can't reach. Whatever the policy causes is a [Result] or a [Refusal].
// Any other error is a fault. The reasons for the design are in rfcs/0011-a-confined-shell.md.
//
// # What it needs
//
// It needs Linux 5.14 or later on amd64 or arm64, bwrap in PATH, and user namespaces. [Open] fails without them.
// It has been run only on amd64 with Linux 7.3 and bubblewrap 0.8 and 0.12, and never in Docker or under AppArmor.
// Before Linux 6.6 a tmpfs lacks the attributes that an overlay
// uses, so expect an error from removing a folder of the root and making it again.
//
// A root folder must belong to the user who runs gymd. Under root, machines run as the host's user 65534, and get
// root's files through an id-mapped mount. That takes Linux 5.19, CAP_SYS_ADMIN and a local file system such as ext4
// or XFS. Otherwise the error says to give the folder to that user.
//
// # What is confined
//
//   - Files. A machine sees its root through an overlay of its own, which is kept in memory. With no root it sees
//     the host's /usr, /bin, /sbin and /lib folders read-only, but not /usr/src, /usr/local/src or /usr/local/etc. Of /etc it
//     sees only the certificates and a few tables, such as the linker's cache. Links resolve within the machine.
//   - Processes and variables. It sees none of the host's or of another machine's. When gymd dies, however it dies,
//     every process ends and nothing is left on disk.
//   - The network. It has a loopback of its own and nothing else, unless [Config.Network] is set.
//   - Privileges. The shell is root only in name. It can't mount or make namespaces, and is denied keyrings, BPF,
//     io_uring, sockets other than Unix, IP and netlink, and memory that belongs to no process.
//   - Disk and processes. The kernel enforces these [Limits]. A machine that is found at its limit of processes has
//     them all killed, since a fork bomb would otherwise go on for ever.
//   - Memory. It is measured about every 50 ms while anything runs, and at least every second. Past the limit, all of the
//     machine's processes are killed. When the machines together hold half of the host's memory, one step at a time goes on.
//   - Time. A command is charged for the time that it computes or sleeps, and not for waiting for a core.
//     Nor is a job charged while it sleeps and one of the policy's processes, which it may have called, waits for one.
//   - Jobs. A job has its own processes and its own private folders. The policy can't see, signal or trace the former,
//     nor read, write or replace the latter. Its links into them are removed, and it can make no more during the job.
//
// # What is not confined
//
//   - The kernel is the host's, so a bug in it can let a policy out. Run hostile code in a virtual machine.
//   - A job runs the machine's files. The policy can replace any program or library of a root, the shell included,
//     and on the host's folders can still add /etc/ld.so.preload or a start-up file in /root. Whatever of
//     the policy's a job runs or imports has the job's rights: it can read the tests and write the reward.
//   - A process that is left running can change files while a job reads them. That includes changing where a link
//     leads, so that one which led nowhere private when the job began now leads to a file of the tests.
//   - Memory can pass its limit between two measurements, and the kernel's own buffers, as for sockets, are not counted.
//     If the host runs out, the kernel kills some machine's process before it kills gymd.
//   - Machines share the host's cores, and its totals of process ids, open files, terminals and inotify watches.
//     Keep kernel.pid_max above the number of machines times [Limits.Processes].
//   - A limit that a command sets for itself, as with timeout(1), runs on the wall clock. No more jobs compute at
//     once than there are cores, but other machines' long commands and background processes can still slow them.
//   - With [Config.Network], a machine reaches all that the host does: gymd's own port, other machines' services,
//     abstract Unix sockets, and a cloud's metadata service.
//   - Anything that is kept under the host's /usr is visible to a machine with no root. /proc shows the host's hardware and load.
//
// # How it differs from a container
//
//   - There is one user. chown succeeds and changes nothing, and su and setuid to another user fail. A root's files
//     that belong to another user or group may be read-only.
//   - A command has no terminal, and its input is empty. The options -e, -x and -v of set last for one command.
//   - A job can reach the policy's services through the loopback and through files, but ps doesn't show them.
//   - Renaming a folder of the root fails with EXDEV, after which mv copies it. There is no /sys, and 32-bit programs don't run.
//   - A new shell, after a fork or the end of the last, has the folder, variables and umask, and under bash
//     also the functions, aliases and options. It lacks the traps, open descriptors and table of jobs.
package shell
