//! Three-part versions of Kubernetes and containerd.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// The upstream part of a Debian version, such as `1:1.6.20~ds1-1+b1`.
    pub fn of_package(text: &str) -> Option<Self> {
        let text = text.split_once(':').map_or(text, |(_epoch, rest)| rest).trim_start_matches('v');
        text.split(|c: char| !c.is_ascii_digit() && c != '.')
            .next()?
            .trim_end_matches('.')
            .parse()
            .ok()
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |part: &str| {
            part.parse().ok().filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let parts: Option<Vec<u32>> =
            text.strip_prefix('v').unwrap_or(text).split('.').map(number).collect();
        match parts.as_deref() {
            Some(&[major, minor, patch]) => Ok(Self { major, minor, patch }),
            _ => Err(format!("{text:?} is not a full version such as 1.33.4")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_three_numbers() {
        assert_eq!("v1.30.3".parse(), Ok(Version::new(1, 30, 3)));
        for bad in ["1.30", "1.30.3.1", "1.+30.3", ""] {
            assert!(bad.parse::<Version>().is_err(), "{bad}");
        }
    }

    #[test]
    fn reads_debian_versions() {
        assert_eq!(Version::of_package("1:1.6.20~ds1-1+b1"), Some(Version::new(1, 6, 20)));
        assert_eq!(Version::of_package("1.33.4-1.1"), Some(Version::new(1, 33, 4)));
    }
}
