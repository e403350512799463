use serde_json::{Value, json};

use crate::fixture::{Tar, assert_refused, gzip, open, sha256, stanza};

const NAME: &str = "io.containerd.image.name";
const REF_NAME: &str = "org.opencontainers.image.ref.name";

fn layer(text: &str) -> Vec<u8> {
    Tar::default().file("file", text).bytes()
}

fn saved(tags: Value) -> Tar {
    let rootfs = json!({"diff_ids": [format!("sha256:{}", sha256(layer("a")))]});
    let config = json!({"architecture": "arm64", "os": "linux", "rootfs": rootfs}).to_string();
    let name = format!("{}.json", sha256(&config));
    let manifest = json!([{"Config": name, "RepoTags": tags, "Layers": ["1/layer.tar"]}]);
    Tar::default().file(&name, config).file("manifest.json", manifest.to_string())
}

fn images(data: &[u8]) -> Vec<String> {
    let bundle = open(data).unwrap();
    let images = bundle.parts[0].images().iter();
    images
        .map(|image| {
            format!("{} {}", image.name, Vec::from_iter(image.variants.keys().cloned()).join(","))
        })
        .collect()
}

#[derive(Default)]
struct Oci(Tar);

impl Oci {
    fn blob(&mut self, data: impl AsRef<[u8]>) -> Value {
        self.0 = self.0.clone().file(&format!("blobs/sha256/{}", sha256(&data)), &data);
        descriptor(data.as_ref())
    }

    fn manifest(&mut self, os: &str, architecture: &str, layer: &Value) -> Value {
        let config = self.blob(json!({"os": os, "architecture": architecture}).to_string());
        self.blob(json!({"schemaVersion": 2, "config": config, "layers": [layer]}).to_string())
    }

    fn finish(self, top: &Value, names: &[Value]) -> Tar {
        let entry = |name| json!({"mediaType": top["mediaType"], "digest": top["digest"], "size": top["size"], "annotations": name});
        let index =
            json!({"schemaVersion": 2, "manifests": names.iter().map(entry).collect::<Vec<_>>()});
        let layout = r#"{"imageLayoutVersion":"1.0.0"}"#;
        self.0.file("index.json", index.to_string()).file("oci-layout", layout)
    }
}

fn absent() -> Value {
    descriptor(b"absent")
}

fn descriptor(data: &[u8]) -> Value {
    let (kind, digest) = ("application/octet-stream", format!("sha256:{}", sha256(data)));
    json!({"mediaType": kind, "digest": digest, "size": data.len()})
}

#[test]
fn docker_save_is_read_in_its_usual_forms() {
    let tagged = || saved(json!(["busybox:1", "registry.k8s.io/pause:3.10"]));
    for data in [
        tagged().file("1/layer.tar", layer("a")).bytes(),
        tagged().file("1/layer.tar", gzip(layer("a"))).bytes(),
        gzip(tagged().file("a.tar", layer("a")).symlink("1/layer.tar", "../a.tar").bytes()),
    ] {
        let expected = ["docker.io/library/busybox:1 arm64", "registry.k8s.io/pause:3.10 arm64"];
        assert_eq!(images(&data), expected);
    }
}

#[test]
fn a_broken_docker_archive_is_refused() {
    let tagged = || saved(json!(["busybox:1"]));
    let whole = |tar: Tar| tar.file("1/layer.tar", layer("a"));
    for (tar, cause) in [
        (tagged(), "\"1/layer.tar\" is missing"),
        (tagged().file("1/layer.tar", layer("b")), "does not match its checksum"),
        (tagged().file("1/layer.tar", &gzip(layer("a"))[..30]), "does not match its checksum"),
        (whole(saved(Value::Null)), "saving by ID"),
        (whole(saved(json!(["no name"]))), "not an image name"),
        (whole(tagged()).file("Packages", stanza("jq", "jq.deb")).file("jq.deb", "jq"), "both"),
    ] {
        assert_refused(&tar.bytes(), cause);
    }
}

#[test]
fn only_whole_linux_platforms_count() {
    let mut oci = Oci::default();
    let layer = oci.blob(gzip(layer("a")));
    let manifests = [
        oci.manifest("linux", "amd64", &layer),
        oci.manifest("linux", "ppc64le", &layer),
        oci.manifest("linux", "arm64", &absent()),
        oci.manifest("windows", "arm64", &layer),
        oci.manifest("unknown", "unknown", &layer),
        absent(),
    ];
    let top = oci.blob(json!({"schemaVersion": 2, "manifests": manifests}).to_string());
    let tar = oci.finish(&top, &[json!({NAME: "example.com/app:1"})]);
    assert_eq!(images(&tar.bytes()), ["example.com/app:1 amd64,ppc64el"]);
}

#[test]
fn oci_names_win_and_are_taken_as_written() {
    let mut oci = Oci(saved(json!(["ignored:1"])));
    let layer = oci.blob(layer("a"));
    let top = oci.manifest("linux", "amd64", &layer);
    let names = [
        json!({NAME: "example.com/a:1", REF_NAME: "1"}),
        json!({REF_NAME: "short:2"}),
        json!({REF_NAME: "latest"}),
    ];
    let data = oci.finish(&top, &names).bytes();
    assert_eq!(images(&data), ["example.com/a:1 amd64", "short:2 amd64"]);
    assert!(open(&data).unwrap().skipped[0].1.contains("without a full name"));
}

#[test]
fn a_broken_oci_archive_is_refused() {
    let mut oci = Oci::default();
    let top = oci.manifest("linux", "amd64", &absent());
    let tar = oci.finish(&top, &[json!({NAME: "example.com/a:1"})]);
    assert_refused(&tar.clone().bytes(), "example.com/a:1 is not whole");
    let altered = tar.file(&format!("blobs/sha256/{}", sha256("absent")), "altered");
    assert_refused(&altered.bytes(), "does not match its checksum");
}
