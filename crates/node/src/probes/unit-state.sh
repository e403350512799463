#!/bin/sh
# UNIT
if [ -d /run/systemd/system ]; then
    exec systemctl show -p LoadState -p ActiveState -p SubState -p UnitFileState -p Result -p MainPID -- "$1.service"
fi
if [ ! -x "/etc/init.d/$1" ]; then
    printf '%s\n' LoadState=not-found ActiveState=inactive SubState=dead
    exit 0
fi
echo LoadState=loaded
enabled=disabled
for link in /etc/rc[2-5].d/S[0-9][0-9]"$1" /etc/runlevels/*/"$1"; do
    if [ -e "$link" ]; then enabled=enabled; fi
done
echo "UnitFileState=$enabled"
# LSB's statuses 1 and 2 mean dead, with a pid file or a lock file left.
said=$("/etc/init.d/$1" status 2>&1)
status=$?
# A script with no status action fails too, and its healthy daemon must not pass for an orphan.
case $said in
*[Uu]sage:*) if [ -n "$(at_work /proc "$1")" ]; then status=0; else status=3; fi ;;
esac
case $status in
0) printf '%s\n' ActiveState=active SubState=running ;;
1 | 2) printf '%s\n' ActiveState=failed SubState=failed Result=left-files ;;
*) printf '%s\n' ActiveState=inactive SubState=dead ;;
esac
