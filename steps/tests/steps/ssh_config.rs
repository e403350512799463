//! The one step that changes only the jump host.

use std::fs;

use kubewright_engine::Inspection;
use kubewright_model::ids::step;

use crate::site::{Setting, Site, carry_out};

#[tokio::test(start_paused = true)]
async fn ssh_config() {
    let site = Site::new(Setting::Build).await;
    let task =
        site.tasks().await.into_iter().find(|task| task.id.step == step::SSH_CONFIG).unwrap();
    let path = site.folder.path().join("home/.ssh/config");
    assert_ne!(task.work.inspect().await.unwrap(), Inspection::Done);
    carry_out(&task).await.unwrap();
    let ours = fs::read_to_string(&path).unwrap();
    assert!(ours.contains("Host worker1\n    HostName 192.0.2.13\n"), "{ours}");

    fs::write(&path, ours.replace("192.0.2.13", "192.0.2.99") + "Host theirs\n").unwrap();
    carry_out(&task).await.unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), ours.clone() + "Host theirs\n");

    fs::write(&path, ours.replace("# END", "# FIN")).unwrap();
    assert!(task.work.apply().await.unwrap_err().message.contains("cannot edit"));
}
