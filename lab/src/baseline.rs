//! Runs the Ansible playbook that kubewright is compared with, and takes over from.
