//! Any service, and what is said when no cause is known.

causes! {
    SERVICE_STOPPED "service-stopped" {
        meaning: "A service that the cluster needs is not running.",
        check: "`systemctl status UNIT` says whether it is masked, stopped or crashing.",
        fix(Safe): "Unmask, enable and start it. If it stops again, its journal has the reason.",
        signs: ["kubelet.service | haproxy.service | keepalived.service & is masked", "active: inactive (dead)"],
    }
    STALE_PID_FILE "stale-pid-file" {
        meaning: "A pid file has outlived its daemon.",
        check: "The pid in it is dead, or now belongs to another program. If the file comes back, the daemon dies at each start and its log has the cause.",
        fix(Safe): "Remove the file, signal nothing, and start the service.",
        signs: [
            "daemon is already running | dead but pid file exists | stale pid | zombie pid file | pid file found, ensure",
            "pid file | pidfile & already exists | exists and | exists but | exists, but | is stale",
            "an instance is already running",
            "pid file | pidfile & not running | no such process | found dead",
            "dead but subsys locked | pid file exists",
            "new main pid & does not exist or is a zombie | does not belong to service",
            "refusing to accept pid outside of service",
        ],
    }
    JUMP_HOST_DISK_FULL "jump-host-disk-full" {
        meaning: "The disk of the machine that runs kubewright is full; the nodes are not at fault.",
        check: "Run `df -h .kubewright ~/.ssh` on the jump host.",
        fix(Safe): "Free space there, then run the same command again.",
    }
    DECISION_NEEDED "decision-needed" {
        meaning: "A question had to be answered, and there was no terminal to ask on.",
        check: "The message says which question.",
        fix(Safe): "Run the command on a terminal, or give the answer by a flag or in the cluster file.",
    }
    UNEXPLAINED_FAILURE "unexplained-failure" {
        meaning: "No rule explains this. The lines most likely to matter are quoted.",
        check: "The node's full log is in the run's folder under .kubewright.",
        fix(Safe): "Fix the error above, then run the same command again.",
    }
    NOT_EXAMINED "not-examined" {
        meaning: "Some evidence could not be collected, so a cause may have been missed.",
        check: "The finding says what could not be read, and why.",
        fix(Safe): "Run the command again.",
    }
    HARMLESS_MESSAGE "harmless-message" {
        meaning: "The line looks alarming but is normal at that point.",
        check: "The finding says when it would matter.",
        fix(Safe): "Nothing needs doing.",
    }
}
