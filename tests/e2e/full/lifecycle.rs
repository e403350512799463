//! A cluster's later life.
