# shellcheck shell=sh
# Covers whatever a test may change with private copies. Runs only inside the test's namespaces.
[ "$PPID" = 1 ] || exit 1
cd /
for folder in /run /home /root /var/log /var/lib /var/mail; do
    [ ! -d "$folder" ] || mount -t tmpfs -o mode=755 tmpfs "$folder"
done
mount -t tmpfs -o noexec tmpfs /tmp

mkdir /run/etc /run/sshd /run/keys /run/etc/pam.d /run/etc/ssh
for name in passwd group login.defs security shells alternatives ld.so.cache protocols services; do
    [ ! -e "/etc/$name" ] || cp -a "/etc/$name" /run/etc/
done
mount --bind /run/etc /etc
pwconv
grpconv
printf '%s: files\n' passwd group shadow hosts >/etc/nsswitch.conf
echo '127.0.0.1 localhost machine' >/etc/hosts
hostname machine
ip link set lo up
usermod -s /bin/sh root

# pam_unix without its delay, and a count of the passwords that it refused.
cat >/etc/pam.d/other <<'PAM'
auth sufficient pam_unix.so nodelay
auth optional pam_exec.so /run/count-failure
auth requisite pam_deny.so
account required pam_unix.so
password required pam_unix.so
session required pam_permit.so
PAM
printf '#!/bin/sh\necho >>/run/wrong-passwords\n' >/run/count-failure
chmod 755 /run/count-failure
install -m 666 /dev/null /run/wrong-passwords
install -m 440 /dev/null /etc/sudoers
install -m 644 /dev/null /run/keys/authorized

mkdir -p /home/client/.ssh
ssh-keygen -q -t ed25519 -N '' -f /run/keys/host
