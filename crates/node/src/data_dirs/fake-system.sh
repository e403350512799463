#!/bin/sh
# For the tests: stands in for the program that it is called as, in the folder $ROOT. A mount is a link there, with the
# folder that it covers set aside. The command that $ROOT/fuse counts down to kills the script.
unmount() { if [ -L "$1" ]; then unlink "$1" && command -p mv "$1.beneath" "$1"; fi; }
for last; do :; done
case ${0##*/} in
cp | mv | rm)
    left=$(($(cat "$ROOT/fuse") - 1))
    echo $left >"$ROOT/fuse"
    if [ $left = 0 ]; then kill -KILL "$SCRIPT" && exit 1; fi
    command -p "${0##*/}" "$@"
    ;;
systemctl)
    usual=$ROOT/var/lib/$(basename "${last#var-lib-}" .mount)
    case $* in
    stop*.mount) unmount "$usual" ;;
    restart*.mount)
        unmount "$usual"
        command -p mv "$usual" "$usual.beneath"
        ln -s "$(sed -n 's/^What=//p' "$ROOT/etc/systemd/system/$last")" "$usual"
        ;;
    *is-active*) exit 3 ;;
    esac
    ;;
mountpoint) [ -L "$last" ] || [ "$last" = / ] ;;
findmnt) case $* in *--target*) echo / ;; esac ;;
unshare) exec sh -c "$4" "$5.beneath" ;;
esac
