#!/bin/sh
# PATH... A file that kubewright never wrote is left alone.
for path; do
    original=/var/lib/kubewright/originals$path
    if [ -e "$original" ]; then
        path=$(readlink -m "$path")
        cp -p "$original" "$path.kubewright"
        mv -f "$path.kubewright" "$path"
    elif [ -e "$original.absent" ]; then
        rm -f "$path"
    fi
    rm -f "$original" "$original.absent"
done
