#!/bin/sh
# PROC NAMES. Prints `PID NAME` for each process of these names that is doing its real work.
# Other probes and plans run the same programs meanwhile, to check a file or to ask a question.
at_work() {
    grep -sHxE "$2" "$1"/[0-9]*/comm | while IFS=: read -r file name; do
        process=${file%/comm}
        arguments=$(tr '\0' ' ' 2>/dev/null <"$process/cmdline")
        case $name:$arguments in
        # One that has ended has no arguments left.
        "$name:" | *' --version '*) continue ;;
        haproxy:*' -c '* | haproxy:*' -v '* | haproxy:*' -vv '*) continue ;;
        containerd:*' config '* | containerd:*' -v '*) continue ;;
        keepalived:*' --config-test'* | keepalived:*' -t '* | keepalived:*' -v '*) continue ;;
        kubeadm:*' init '* | kubeadm:*' join '* | kubeadm:*' reset '* | kubeadm:*' upgrade '*) ;;
        kubeadm:*) continue ;;
        esac
        echo "${process##*/} $name"
    done
}
