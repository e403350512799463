//! Real Salt, packed as Debian packages for the nodes.
