//! What a build tells its caller as it goes.

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Stage(&'a str),
    /// Something that the admin should know, and that stops nothing.
    Note(&'a str),
    /// A download has ended when `bytes` is `total`.
    Download {
        name: &'a str,
        bytes: u64,
        total: u64,
    },
}

pub type Report<'a> = &'a (dyn Fn(Progress) + Sync);
