//! What real nodes said.

use std::{
    fs,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use serde_json::Value;
use x509_cert::{
    Certificate,
    der::{
        DecodePem, Encode, EncodePem,
        asn1::{Ia5String, OctetString},
        oid::AssociatedOid,
        pem::LineEnding,
    },
    ext::pkix::{SubjectAltName, name::GeneralName},
};

/// The recorded node's own values, which a fake one replaces.
pub const ADDRESS: &str = "192.0.2.11";
pub const VERSION: &str = "1.33.4";

pub static CA: LazyLock<String> = LazyLock::new(|| dated("ca.crt", 3650));

pub fn text(name: &str) -> String {
    fs::read_to_string(format!("{}/recorded/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

/// A certificate that ends in so many days, so that no test goes out of date.
pub fn certificate(days: i64) -> String {
    dated("apiserver.crt", days)
}

/// The API server's, with just these names.
pub fn certificate_for(names: Vec<String>) -> String {
    let name = |name: String| match name.parse::<std::net::Ipv4Addr>() {
        Ok(address) => GeneralName::IpAddress(OctetString::new(address.octets()).unwrap()),
        Err(_) => GeneralName::DnsName(Ia5String::new(&name).unwrap()),
    };
    let names = SubjectAltName(names.into_iter().map(name).collect()).to_der().unwrap();
    let mut certificate = Certificate::from_pem(certificate(365)).unwrap();
    let mut extensions = certificate.tbs_certificate.extensions.iter_mut().flatten();
    extensions.find(|it| it.extn_id == SubjectAltName::OID).unwrap().extn_value =
        OctetString::new(names).unwrap();
    certificate.to_pem(LineEnding::LF).unwrap()
}

fn dated(name: &str, days: i64) -> String {
    let mut certificate = Certificate::from_pem(text(name)).unwrap();
    let day = |count: i64| Duration::from_secs((count + 10).unsigned_abs() * 86400);
    let start = SystemTime::now() - day(0);
    let validity = &mut certificate.tbs_certificate.validity;
    validity.not_before = start.try_into().unwrap();
    validity.not_after = (start + day(days)).try_into().unwrap();
    certificate.to_pem(LineEnding::LF).unwrap()
}
