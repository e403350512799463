#!/bin/sh
# FINGERPRINT KEY. Either may be empty.
cached=$(pki_dir minion)/minion_master.pub
pin=$1
backup=$(new_backup)
if [ -n "$2" ]; then
    new=$(mktemp "$cached.XXXXXX")
    trap 'rm -f "$new"' EXIT
    printf '%s\n' "$2" >"$new"
    [ "$(fingerprint "$new")" = "$1" ] || fail "the master's key is no longer $1"
    chown --reference="${cached%/*}" "$new"
    chmod 644 "$new"
    # Old releases pin by MD5.
    case $(setting minion master_finger | wc -c) in
    48) pin=$(fingerprint "$new" md5) ;;
    *) pin=$(fingerprint "$new" "$(setting minion hash_type sha256)") ;;
    esac
fi

if [ -n "$pin" ]; then
    config_files minion | while IFS= read -r file; do
        grep -q '^master_finger *:' "$file" || continue
        cp -p "$file" "$backup/"
        before=$(sha256sum <"$file" | cut -c 1-64)
        sed -i --follow-symlinks "s/^master_finger *:.*/master_finger: \"$pin\"/" "$file"
        # A file that was as kubewright wrote it must not now look edited.
        if grep -qsxF "$before $file" /var/lib/kubewright/checksums; then
            echo "$(sha256sum <"$file" | cut -c 1-64) $file" >>/var/lib/kubewright/checksums
        fi
        echo "$file now pins $pin"
    done
    if [ -z "$2" ] && [ -z "$(setting minion master_finger)" ]; then
        mkdir -p "$(config_dir)/minion.d"
        echo "master_finger: \"$pin\"" >"$(config_dir)/minion.d/master-finger.conf"
    fi
fi
if [ -e "$cached" ]; then
    cp -p "$cached" "$backup/"
    echo "the old key was saved in $backup"
fi
# A minion that is retrying would trust any master while it has no key.
if [ -n "$2" ]; then mv -f "$new" "$cached"; else rm -f "$cached"; fi
