//! Before a machine leaves, what is worth keeping goes to the jump host, and no key or kubeconfig stays.

use std::io::{self, Seek};

use flate2::read::GzDecoder;

use crate::{
    framework::{copies::BACKUPS, jump_host, prelude::*},
    phases::backup::{dated_name, storage},
};

const ETCD_DATA: [&str; 2] = ["/etc/kubernetes/", "/var/lib/etcd/member"];

/// A copy of a running etcd's files could be torn.
const STOP_ETCD: &str = r#"systemctl stop kubelet
pid=$(ss -Hltnp 'src 127.0.0.1:2379' | sed -n 's/.*"etcd",pid=\([0-9]*\).*/\1/p')
if [ -n "$pid" ] && kill "$pid"; then timeout 30 tail -s 0.2 -f --pid="$pid" /dev/null || kill -KILL "$pid"; fi"#;

/// An original that has gone must not be put back, nor kubewright's version be left in its place.
const REMOVE: &str = r#"for path; do
    rm -rf --one-file-system -- "$path"
    case $path in /var/lib/kubewright/originals/*) : >"$path.absent" ;; esac
done"#;

pub(crate) struct Salvage {
    /// The machine will not join again.
    pub(crate) for_good: bool,
    /// No backup could be taken, so etcd's own files are all that there is.
    pub(crate) with_etcd: bool,
}

#[derive(Default)]
struct Valuables {
    copied: Vec<String>,
    /// Those that are then deleted.
    moved: Vec<String>,
    has_etcd: bool,
}

impl Salvage {
    async fn valuables(&self, cx: &Context<'_>) -> Outcome<Valuables> {
        if !cx.is_managed() {
            return Ok(Valuables::default());
        }
        let script = Script::new(include_str!("../../../scripts/valuables.sh")).arg(self.for_good);
        let (listed, has_data) =
            tokio::try_join!(cx.machine.read(script), cx.machine.exists(ETCD_DATA[1]))?;
        let paths = |verb: &str| -> Vec<String> {
            listed.lines().filter_map(|line| line.strip_prefix(verb)).map(str::to_owned).collect()
        };
        let (moved, has_etcd) = (paths("move "), self.with_etcd && has_data);
        let etcd = ETCD_DATA.map(str::to_owned).into_iter().filter(|_| has_etcd);
        let copied = etcd.chain(paths("copy ")).chain(moved.clone()).collect();
        Ok(Valuables { copied, moved, has_etcd })
    }
}

async fn fetch(cx: &Context<'_>, paths: &[String], archive: &Path) -> Outcome {
    let unwritable = |error| jump_host::unwritable(archive, &error);
    std::fs::create_dir_all(storage::folder_of(archive)).map_err(unwritable)?;
    let mut file = tempfile::tempfile_in(storage::folder_of(archive)).map_err(unwritable)?;
    let tar = Script::new(r#"tar -c -I 'gzip -1' -C / -- "$@""#);
    let tar = tar.args(paths.iter().map(|path| path.trim_start_matches('/'))).named("tar");
    cx.machine.download(tar, &mut file).await?;
    let (path, recipients) = (archive.to_owned(), cx.cluster.backup_recipients.clone());
    let save = move || {
        file.rewind()?;
        io::copy(&mut GzDecoder::new(&file), &mut io::sink())?;
        storage::save(file, &path, &recipients)
    };
    tokio::task::spawn_blocking(save).await.map_err(io::Error::from).flatten().map_err(unwritable)
}

/// Takes away the copies that were made of edited files, since a login may be among them.
pub(super) async fn take_copies(cx: &Context<'_>) -> Outcome {
    if !cx.machine.exists(BACKUPS).await? {
        return Ok(());
    }
    let name = dated_name(cx.cluster, &format!("{}-edits", cx.node.name), Timestamp::now());
    let archive = cx.run_cx.jump_host.backups.join(name);
    if !cx.machine.read(Script::command(["ls", "-A", BACKUPS])).await?.trim().is_empty() {
        fetch(cx, &[BACKUPS.to_owned()], &archive).await?;
        cx.remark(Severity::Info, format!("edited files are kept in {}", archive.display()));
    }
    cx.run(Script::new(REMOVE).arg(BACKUPS)).await
}

#[async_trait]
impl OneShotStep for Salvage {
    const TITLE: &'static str = "moving what is worth keeping to the jump host";

    async fn change(&self, cx: &Context<'_>) -> Outcome<Option<Change>> {
        let paths = self.valuables(cx).await?.copied;
        let folder = cx.run_cx.jump_host.backups.display();
        Ok(paths.first().map(|_| Change::new(format!("move {} to {folder}", paths.join(", ")))))
    }

    async fn perform(&self, cx: &Context<'_>) -> Outcome {
        let Valuables { copied, moved, has_etcd } = self.valuables(cx).await?;
        let name = &cx.node.name;
        let archive = cx.run_cx.jump_host.backups.join(dated_name(
            cx.cluster,
            &format!("{name}-files"),
            Timestamp::now(),
        ));
        if has_etcd {
            cx.run(Script::new(STOP_ETCD).named("stopping etcd")).await?;
        }
        fetch(cx, &copied, &archive).await.map_err(|failure| Failure {
            message: format!(
                "{failure}. Nothing was deleted: {name} still has {}",
                copied.join(", ")
            ),
            ..failure
        })?;
        let what = if has_etcd { "etcd's data and the PKI".to_owned() } else { copied.join(", ") };
        cx.remark(Severity::Info, format!("{what} of {name}: kept in {}", archive.display()));
        cx.run(Script::new(REMOVE).args(moved).named("deleting what was moved")).await
    }
}
