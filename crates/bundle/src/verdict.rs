//! What a reader makes of a file.

use crate::content::Content;

/// Members of an archive that nodes will not see, and why.
pub type Unused = Vec<(String, String)>;

pub enum Verdict {
    Use(Content, Unused),
    Skip(&'static str),
}
