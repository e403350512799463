//! etcd's members.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EtcdMember {
    /// In hexadecimal.
    pub id: String,
    /// Empty until the member has started.
    pub name: String,
    pub peer_url: String,
    pub client_url: String,
    pub learner: bool,
}

impl EtcdMember {
    /// A line of `etcdctl member list`. Of several URLs, the first is kept.
    pub fn parse(line: &str) -> Option<Self> {
        let [id, _, name, peers, clients, learner] = Vec::from_iter(line.trim().split(", "))[..]
        else {
            return None;
        };
        let first = |urls: &str| urls.split(',').next().unwrap_or_default().to_owned();
        let (peer_url, client_url) = (first(peers), first(clients));
        Some(Self {
            id: id.into(),
            name: name.into(),
            peer_url,
            client_url,
            learner: learner == "true",
        })
    }

    /// The host and port at which the other members call it.
    pub fn peer(&self) -> Option<(String, u16)> {
        crate::server_of(&self.peer_url)
    }

    pub fn is_at(&self, address: std::net::Ipv4Addr) -> bool {
        self.peer().is_some_and(|(host, _)| host == address.to_string())
    }
}
