//! Salt minions, enrolled and mended.
