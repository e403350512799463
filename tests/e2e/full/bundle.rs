//! A cluster from a bundle that `bundle build` made.
