//! Swap off, for good.

use kubewright_model::Facts;

use crate::framework::prelude::*;

const FSTAB: &str = "/etc/fstab";

pub(crate) struct Swap;

/// Comments out the lines whose third field is `swap`, and nothing else.
fn without_swap(fstab: &[u8]) -> Vec<u8> {
    let edit = |line: &[u8]| {
        let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
        let is_swap =
            fields.next().is_some_and(|first| first[0] != b'#') && fields.nth(1) == Some(b"swap");
        [if is_swap { b"# kubewright: ".as_slice() } else { b"" }, line].concat()
    };
    fstab.split_inclusive(|byte| *byte == b'\n').flat_map(edit).collect()
}

/// All that is swapped out comes back into memory at once, which can stall a node in service.
fn risk(facts: &Facts) -> Risk {
    if facts.kube.completed && !facts.swap.is_empty() { Risk::Disruptive } else { Risk::Safe }
}

#[async_trait]
impl Configure for Swap {
    const TITLE: &'static str = "turning swap off";

    async fn desired(&self, cx: &Context<'_>) -> Outcome<Desired> {
        let fstab = cx.machine.read_file(FSTAB).await?;
        let desired = Desired::nothing().files(
            fstab.map(|old| File::new(FSTAB, without_swap(&old.content)).mode(old.mode).shared()),
        );
        // A container's swap is its host's: kubelet is told to put up with it instead.
        if cx.facts.container {
            return Ok(desired);
        }
        let script = |verb: &str| Script::new(include_str!("../../../scripts/swap.sh")).arg(verb);
        let off = desired.state("turn swap off, now and at boot", script("check"), script("off"));
        Ok(off.at_risk(risk(cx.facts)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_in_service_take_turns_and_new_ones_do_not() {
        let mut facts = Facts { swap: vec!["/swap.img".into()], ..Facts::default() };
        assert_eq!(risk(&facts), Risk::Safe);
        facts.kube.completed = true;
        assert_eq!(risk(&facts), Risk::Disruptive);
    }

    #[test]
    fn a_tab_separated_entry_goes_and_the_mount_above_it_stays() {
        let fstab = "UUID=1 / ext4 defaults 0 1\n/swap.img\tnone\tswap\tsw\t0\t0\n/dev/b /swap xfs rw 0 0\n #/dev/c none swap sw";
        let edited = without_swap(fstab.as_bytes());
        assert_eq!(
            String::from_utf8_lossy(&edited),
            fstab.replace("/swap.img", "# kubewright: /swap.img")
        );
        assert_eq!(without_swap(&edited), edited);
    }
}
