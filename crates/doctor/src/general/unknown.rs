//! What is said when the fault is not on a node, or no cause is known.

use crate::prelude::*;

causes! {
    JUMP_HOST_DISK_FULL {
        meaning: "The disk of the machine that runs kubewright is full; the nodes are not at fault.",
        check: "Run `df -h .kubewright ~/.ssh` on the jump host.",
        fix(Safe): "Free space there, then run the same command again.",
    }
    DECISION_NEEDED "decision-needed" {
        meaning: "A question had to be answered, and there was no terminal to ask on.",
        check: "The message says which question.",
        fix(Safe): "Run the command on a terminal, or give the answer by a flag or in the cluster file.",
    }
    UNEXPLAINED_FAILURE {}
    NOT_EXAMINED {
        meaning: "Some evidence could not be collected, so a cause may have been missed.",
        check: "The finding says what could not be read, and why.",
        fix(Safe): "Run the command again.",
    }
    HARMLESS_MESSAGE {
        meaning: "The line looks alarming but is normal at that point.",
        check: "The finding says when it would matter.",
        fix(Safe): "Nothing needs doing.",
    }
}

rules! {}
