//! What pods may not take of a node, so that a busy one still runs its kubelet, its runtime and sshd.

/// Each is the end of a band, and the share of it that is kept, in thousandths.
type Bands = [(u64, u64); 3];

const KUBE_MILLICORES: Bands = [(1000, 60), (4000, 10), (u64::MAX, 3)];
const KUBE_MEGABYTES: Bands = [(4096, 100), (16384, 50), (u64::MAX, 20)];
const SYSTEM_MILLICORES: Bands = [(1000, 40), (4000, 10), (u64::MAX, 2)];
const SYSTEM_MEGABYTES: Bands = [(4096, 50), (16384, 25), (u64::MAX, 5)];

fn share(total: u64, bands: Bands) -> u64 {
    let starts = [0, bands[0].0, bands[1].0];
    let parts = bands.into_iter().zip(starts);
    parts.map(|((end, rate), start)| total.min(end).saturating_sub(start) * rate / 1000).sum()
}

/// The kubelet's flags, each with its key in a KubeletConfiguration.
pub(crate) const KEYS: [(&str, &str); 2] =
    [("kube-reserved", "kubeReserved"), ("system-reserved", "systemReserved")];

/// `KEYS`, each with its value. A KubeletConfiguration is one for all nodes, so it cannot follow their sizes.
pub(super) fn reservations(cpus: u32, memory_mb: u64) -> [(&'static str, &'static str, String); 2] {
    let value = |cpu, memory| {
        format!("cpu={}m,memory={}Mi", share(u64::from(cpus) * 1000, cpu), share(memory_mb, memory))
    };
    [
        (KEYS[0].0, KEYS[0].1, value(KUBE_MILLICORES, KUBE_MEGABYTES)),
        (KEYS[1].0, KEYS[1].1, value(SYSTEM_MILLICORES, SYSTEM_MEGABYTES)),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_node_keeps_most_for_its_pods_and_a_large_one_gives_more() {
        let of = |cpus, memory| reservations(cpus, memory).map(|(.., value)| value);
        assert_eq!(of(2, 2048), ["cpu=70m,memory=204Mi", "cpu=50m,memory=102Mi"]);
        assert_eq!(of(16, 65536), ["cpu=126m,memory=2006Mi", "cpu=94m,memory=756Mi"]);
    }
}
