//! SSH and becoming root.

causes! {
    SSH_UNKNOWN_NAME "ssh-unknown-name" {
        meaning: "The node's name does not resolve.",
        check: "Run `getent hosts NAME` on the jump host.",
        fix(Safe): "Correct `address`, or use an IP address.",
        signs: ["ssh: could not resolve hostname"],
    }
    SSH_REFUSED "ssh-refused" {
        meaning: "The machine is up, and nothing listens on its SSH port.",
        check: "Run `systemctl status ssh` on its console.",
        fix(Safe): "Start sshd, or correct `ssh.port`.",
        signs: ["ssh: connect to host & refused"],
    }
    SSH_TIMED_OUT "ssh-timed-out" {
        meaning: "Nothing answers at the node's address.",
        check: "A wrong address, a machine that is off and a firewall that drops packets all look like this.",
        fix(Safe): "Start the machine, open its SSH port, or correct `address` or `ssh.proxyJump`.",
        signs: ["ssh: connect to host & timed out"],
    }
    SSH_UNREACHABLE "ssh-unreachable" {
        meaning: "There is no way to the node's address.",
        check: "Run `ip route get ADDRESS` on the jump host.",
        fix(Safe): "Start the machine, or correct `address` or `ssh.proxyJump`.",
        signs: ["ssh: connect to host & no route to host | unreachable"],
    }
    SSH_FORWARDING_REFUSED "ssh-forwarding-refused" {
        meaning: "The bastion will not pass the connection on.",
        check: "`sshd -T` on the bastion prints `allowtcpforwarding` and `permitopen`.",
        fix(Safe): "Allow forwarding to the nodes, or run kubewright on the bastion.",
        signs: ["channel & open failed: administratively prohibited"],
    }
    SSH_HANDSHAKE_FAILED "ssh-handshake-failed" {
        meaning: "Something answers on the port, and no SSH session could be agreed with it.",
        check: "`ssh -v NODE` shows how far it gets.",
        fix(Safe): "Correct `ssh.port`, or allow a current key exchange and cipher in sshd.",
        signs: ["unable to negotiate with & no matching"],
    }
    SSH_DISCONNECTED "ssh-disconnected" {
        meaning: "The connection to the node was lost.",
        check: "See whether the node restarted, and read `journalctl -u ssh` on it.",
        fix(Safe): "Try again once it is back.",
    }
    SSH_CONFIG_INVALID "ssh-config-invalid" {
        meaning: "The SSH settings cannot be used.",
        check: "`ssh -G NODE` prints what OpenSSH makes of them.",
        fix(Safe): "Correct the `ssh` section or ~/.ssh/config.",
    }
    SSH_FILE_UNUSABLE "ssh-file-unusable" {
        meaning: "A key or known_hosts file on the jump host cannot be used.",
        check: "The message names the file and the reason.",
        fix(Safe): "Correct its path, mode or content.",
    }
    SSH_SECRET_NEEDED "ssh-secret-needed" {
        meaning: "A password or passphrase is needed, and none was given.",
        check: "The message says which.",
        fix(Safe): "Run on a terminal, set `ssh.password`, or add the key to ssh-agent.",
    }
    SSH_SHELL_FAILED "ssh-shell-failed" {
        meaning: "The login worked, and its shell runs no commands.",
        check: "`ssh NODE true` should succeed. An expired password or a forced command prevents it.",
        fix(Safe): "Renew the password, or use an account with a normal shell.",
    }
    SSH_HOST_KEY_REVOKED "ssh-host-key-revoked" {
        meaning: "The node's SSH host key is marked as revoked.",
        check: "Search known_hosts for `@revoked`.",
        fix(Trust): "Give the node a new host key.",
        signs: ["revoked host key detected"],
    }
    SSH_AUTH_FAILED "ssh-auth-failed" {
        meaning: "The node accepted none of the keys or passwords that were offered.",
        check: "`journalctl -u ssh` on the node says why each was turned down. A right key fails too if others can write to ~/.ssh.",
        fix(Safe): "Correct `ssh.user`, `ssh.identityFile` or `ssh.password`.",
        signs: ["permission denied (publickey | permission denied (password | permission denied, please try again"],
    }
    SSH_HOST_KEY_UNKNOWN "ssh-host-key-unknown" {
        meaning: "The node's SSH host key has not been seen before.",
        check: "Compare the fingerprint with `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` on the node's console.",
        fix(Trust): "Accept the key when asked, or pass `--accept-new-host-keys`.",
        signs: ["the authenticity of host & cant be established", "host key is known for & strict checking", "knownhosts: key is unknown"],
    }
    SSH_HOST_KEY_CHANGED "ssh-host-key-changed" {
        meaning: "The node's SSH host key is not the one on record: it was reinstalled, or another machine answers at its address.",
        check: "Compare the new fingerprint with `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` on the node's console.",
        fix(Trust): "If the fingerprints agree, replace the key on record.",
        signs: [
            "remote host identification has changed",
            "host key for & has changed | differs from the key | does not match",
            "host key mismatch | knownhosts: key mismatch | badhostkeyexception | hostkeymismatch",
            "offending & key & known_hosts",
            "possible dns spoofing detected",
        ],
    }
    SSH_TOO_MANY_AUTH_FAILURES "ssh-too-many-auth-failures" {
        meaning: "sshd hung up after too many keys were offered, before the right one had its turn.",
        check: "Count the keys in `ssh-add -l` against `MaxAuthTries` on the node.",
        fix(Safe): "Name the key in `ssh.identityFile`, or set `IdentitiesOnly yes`.",
        signs: ["too many authentication failures", "maximum authentication attempts exceeded"],
    }
    SSH_AUTHORIZED_KEYS_PERMISSIONS "ssh-authorized-keys-permissions" {
        meaning: "sshd ignores authorized_keys because others can write to it or to a directory above it.",
        check: "`namei -l ~/.ssh/authorized_keys` on the node shows the owner and mode of each level.",
        fix(Safe): "Run `chmod go-w ~ ~/.ssh ~/.ssh/authorized_keys` on the node, and give all three to the user.",
        signs: ["bad ownership or modes", "could not open & authorized keys | authorized_keys & permission denied"],
    }
    SSH_NOISY_SHELL_RC "ssh-noisy-shell-rc" {
        meaning: "A shell start-up file prints text in sessions that have no terminal, which corrupts file transfers.",
        check: "`ssh NODE true` should print nothing.",
        fix(Safe): "Make the start-up file print only when the shell is interactive.",
        signs: [
            "received message too long | remote shell produces no output | is your shell clean",
            "sftp | ssh & packet too long | garbage packet received",
            "protocol version mismatch & shell | rsync",
            "protocol error & scp | unexpected <newline> | mtime.sec",
            "received too large & sftp packet",
        ],
    }
    SSH_MAX_SESSIONS "ssh-max-sessions" {
        meaning: "sshd refuses further sessions or connections because a limit was reached.",
        check: "`sshd -T` prints `maxsessions` and `maxstartups`.",
        fix(Safe): "Raise `MaxSessions` or `MaxStartups` on the node or the bastion, or run fewer things at once.",
        signs: [
            "session open refused by peer | error: no more sessions | maxstartups | maxsessions",
            "administratively prohibited | rejected: connect failed & open failed",
            "open failed: connect failed: open failed",
            "channelexception & administratively prohibited | connect failed",
        ],
    }
    SUDO_REQUIRETTY "sudo-requiretty" {
        meaning: "sudo is set to work only on a terminal.",
        check: "`sudo -n true` works under `ssh -tt` and fails without it.",
        fix(Trust): "Add `Defaults:USER !requiretty` to sudoers, or log in as root.",
        signs: [
            "must have a tty to run sudo",
            "sudo & 必须拥有一个终端",
        ],
    }
    SUDO_NEEDS_PASSWORD "sudo-needs-password" {
        meaning: "sudo wants a password and got none, or a wrong one.",
        check: "`sudo -n true` fails with and without a terminal.",
        fix(Trust): "Give the password when asked or through `ssh.password`, or grant the user NOPASSWD.",
        signs: [
            "sudo & a password is required | terminal is required | no tty present | no password was provided | incorrect password attempt | interactive authentication is required",
            "missing sudo password | incorrect sudo password | passwordless sudo",
            "waiting for privilege escalation prompt | [sudo] password for",
            "sudo & 需要密码",
        ],
    }
    SSH_BECOME_FAILED "ssh-become-failed" {
        meaning: "sudo or su did not give a root shell.",
        check: "Try the same by hand on the node; most often the password is wrong.",
        fix(Safe): "Correct `ssh.become` or its password, or log in as root.",
    }
    SUDO_NOT_ALLOWED "sudo-not-allowed" {
        meaning: "sudo does not let the user become root.",
        check: "`sudo -l` on the node lists what the user may run.",
        fix(Trust): "Add the user to sudoers, set `ssh.become: su`, or log in as root.",
        signs: ["is not in the sudoers file | may not run sudo on", "sorry, user & is not allowed to execute"],
    }
    TMP_NOEXEC "tmp-noexec" {
        meaning: "A program in a temporary directory cannot run because that filesystem is mounted noexec.",
        check: "`findmnt -T /tmp` shows the mount options.",
        fix(Safe): "Hand the script to its interpreter, or point TMPDIR at another directory.",
        signs: [
            "/tmp/ & permission denied & unable to execute | fork/exec | cant exec | cannot execute | bad interpreter | sh: | exec of | execve | env:",
            "/tmp & noexec | failed to map segment",
            "/tmp & failed to execve | operation not permitted & exec",
        ],
    }
}
