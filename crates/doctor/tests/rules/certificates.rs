use kubewright_model::*;

use crate::site::*;

/// The certificates in certificates.txt were made just before this. The CAs last ten years, the rest one.
const MADE: u64 = 1_798_206_302;
const DAY: u64 = 24 * 3600;

fn site(now: u64, kubelet: &str, roots_ca: &str) -> TestCluster {
    let data = |name: &str| {
        let mut lines = include_str!("certificates.txt").lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).unwrap()
    };
    let lines = [
        format!("now {now}"),
        format!("certificate /etc/kubernetes/pki/ca.crt {}", data("ca")),
        format!("certificate /etc/kubernetes/pki/apiserver.crt {}", data("apiserver")),
        format!("certificate /var/lib/kubelet/pki/kubelet-client-current.pem {}", data(kubelet)),
        format!("trusts /root/.kube/config {}", data(roots_ca)),
        "certificate /etc/kubernetes/pki/damaged.crt AAAA".into(),
    ];
    let mut site = TestCluster::built();
    site.answer("master2", Probe::Certificates, &lines.join("\n"));
    site
}

#[test]
fn dates_tell_expiry_from_a_slow_clock() {
    let on = |now| site(now, "kubelet", "ca").doctor();
    assert_eq!(on(MADE + DAY), []);
    assert_eq!(warnings(&on(MADE + 350 * DAY)), ["control-plane-cert-expired@master2"]);
    assert_eq!(
        errors(&on(MADE + 366 * DAY)),
        ["control-plane-cert-expired@master2", "kubelet-client-cert-expired@master2"]
    );
    assert_eq!(errors(&on(MADE - DAY)), ["clock-skew@master2"]);
}

#[test]
fn an_earlier_ca_of_the_same_name_is_found_where_it_lingers() {
    assert_eq!(errors(&site(MADE, "old-kubelet", "ca").doctor()), ["stale-kubelet-pki@master2"]);
    assert_eq!(errors(&site(MADE, "kubelet", "old-ca").doctor()), ["stale-kubeconfig@master2"]);
}

#[test]
fn a_stale_kubeconfig_shows_both_cas_and_needs_trust() {
    let finding = site(MADE, "kubelet", "old-ca").doctor().remove(0);
    let [old, new] = &finding.evidence[..] else { panic!("{finding:?}") };
    assert!(old.contains("/root/.kube/config") && new.contains("/etc/kubernetes/pki/ca.crt"));
    assert_ne!(old[16..80], new[16..80]);
    assert_eq!(finding.remedies[0].risk, Risk::Trust);
}

#[test]
fn the_endpoint_must_be_in_the_certificate() {
    let mut site = site(MADE, "kubelet", "ca");
    site.cluster.vip = None;
    site.cluster.endpoint = Some(Endpoint { host: "api.example".into(), port: 443 });
    assert_eq!(errors(&site.doctor()), ["vip-not-in-cert-sans@master2"]);
}
