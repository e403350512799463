//! Builds of the Ansible playbook, finished or taken over.
