//! Whose file it is, as far as the node remembers.

/// Who wrote a file first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Recorded,
    /// A kubewright that kept no checksums.
    Unrecorded,
    Foreign,
}
