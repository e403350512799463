//! A Salt master and its minions. These answers follow the scripts' own descriptions; none is recorded.

use kubewright_node::Reply;

use crate::{
    call::{Call, done, lines},
    state::{Node, State},
};

const MINION: &str = "/etc/salt/minion.d/zz-kubewright.conf";

fn key_file(id: &str) -> String {
    format!("/etc/salt/pki/master/minions/{id}")
}

fn is_signed_in(state: &State, minion: &Node) -> bool {
    let has_its_key =
        |master: &Node| master.runs("salt-master") && master.has(&key_file(&minion.name));
    minion.runs("salt-minion") && state.nodes.values().any(has_its_key)
}

fn daemon(state: &State, node: &Node, role: &str) -> Reply {
    let unit = format!("salt-{role}");
    let facts = [
        ("manager systemd\nport 4506".to_owned(), node.packages.contains_key(&unit)),
        (format!("process 7\nkey {}\nid {}", node.id(), node.name), node.runs(&unit)),
        ("listening 4506".to_owned(), role == "master" && node.runs(&unit)),
        ("connected 4505".to_owned(), role == "minion" && is_signed_in(state, node)),
    ];
    lines(facts.into_iter().filter(|(_, holds)| *holds).map(|(line, _)| line))
}

pub fn answer(state: &mut State, name: &str, call: &Call) -> Option<Reply> {
    let node = &state.nodes[name];
    Some(match call.words()[..] {
        ["daemon.sh", role] => daemon(state, node, role),
        ["master-id.sh"] => lines(node.has("/etc/salt/pki/master").then_some(&node.hostname)),
        ["keys.sh", id] if node.has(&key_file(id)) => {
            lines([format!("accepted {}", node.text(&key_file(id)))])
        }
        ["keys.sh", id] => {
            lines(state.nodes[id].has(MINION).then(|| format!("pending {}", state.nodes[id].id())))
        }
        ["accept-key.sh", id, key] => done(state.node(name).write(&key_file(id), key)),
        ["restart.sh", role] => done(state.node(name).start(&format!("salt-{role}"))),
        ["call.sh", id, "test.ping"] => {
            lines(is_signed_in(state, &state.nodes[id]).then(|| format!("{id}: True")))
        }
        _ => return None,
    })
}
