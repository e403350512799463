//! A minion, and the way to its master.

use std::net::IpAddr;

use kubewright_model::{DEFAULT_SALT_PORT, SaltMaster, SaltProbe};

use super::daemon::Daemon;
use crate::prelude::*;

causes! {
    SALT_MASTER_UNRESOLVABLE {
        meaning: "The minion cannot resolve its master's name, which is `salt` unless set.",
        check: "Run `getent hosts NAME` on the minion.",
        fix(Safe): "Set `master` in the minion's configuration, or add the name to DNS or /etc/hosts.",
        signs: &[
            "master hostname & not found",
            "dns lookup & of & failed & salt | connection check",
            "master address & could not be resolved",
            "no master could be resolved",
            "salt & name or service not known | temporary failure in name resolution | unable to resolve",
        ],
    }
    SALT_MASTER_UNREACHABLE {
        meaning: "The minion cannot connect to its master.",
        check: "See whether salt-master runs, and whether its ports 4505 and 4506 are open to the minion.",
        fix(Safe): "Start the master, or open both ports in the firewalls between the two.",
        signs: &[
            "attempt to authenticate with the salt master failed with timeout",
            "saltreqtimeouterror | no master could be reached",
            "unable to connect to the salt master publisher",
        ],
    }
}

rules! {}

pub struct Minion<'a> {
    pub daemon: &'a Daemon<'a>,
    /// Its master, if that is one of the machines that were reached.
    pub master: Option<&'a Daemon<'a>>,
    /// What the cluster file says of its master.
    pub written: Option<&'a SaltMaster>,
    /// It is set up for another master than the cluster file's, or for none.
    pub is_moving: bool,
    pub routes: Vec<Route<'a>>,
}

/// To one of its masters.
pub struct Route<'a> {
    host: &'a str,
    port: u16,
    answer: &'a str,
}

impl Route<'_> {
    fn says(&self, word: &str) -> bool {
        self.answer.lines().any(|line| line == word)
    }

    fn addresses(&self) -> impl Iterator<Item = &str> {
        tagged(self.answer, "address").chain([self.host])
    }
}

impl<'a> Minion<'a> {
    /// None until the routes have been tried.
    pub fn new(cx: &RuleContext<'a>, daemon: &'a Daemon, masters: &'a [Daemon]) -> Option<Self> {
        let usual = daemon.get("port").and_then(|port| port.parse().ok());
        let route = |written: &'a str| {
            let (host, port) =
                match written.split_once(':').map(|(host, port)| (host, port.parse())) {
                    Some((host, Ok(port))) => (host, port),
                    _ => (written, usual.unwrap_or(DEFAULT_SALT_PORT)),
                };
            let answer = match daemon.is_signed_in() && host.parse::<IpAddr>().is_ok() {
                true => "open",
                false => daemon.ask(cx, SaltProbe::Reach { host: host.into(), port })?,
            };
            Some(Route { host, port, answer })
        };
        let uses_master = daemon.is_wanted() && !daemon.has("masterless");
        let routes: Vec<_> = daemon.each("master").filter(|_| uses_master).map(route).collect();
        let routes: Vec<Route> = routes.into_iter().collect::<Option<_>>()?;

        let addresses = || routes.iter().flat_map(Route::addresses);
        let is_reached = |master: &&Daemon| {
            addresses().any(|address| match address.parse::<IpAddr>() {
                Ok(ip) if ip.is_loopback() => master.host == daemon.host,
                _ => master.holds(address) || master.host == address,
            })
        };
        let reached = masters.iter().find(is_reached);
        let Some((cluster, salt)) = cx.cluster().and_then(|it| Some((it, it.salt.as_ref()?)))
        else {
            return Some(Self { daemon, master: reached, written: None, is_moving: false, routes });
        };
        let node = salt.master.node.as_ref().and_then(|name| cluster.node(name));
        let wanted = node.and_then(|node| cx.input.survey.address_of(node));
        let wanted = wanted.map_or(salt.master.address.clone(), |address| address.to_string());
        let is_moving = !reached.is_some_and(|master| master.is_listed)
            && addresses().all(|address| address != wanted);
        let master = masters.iter().find(|master| master.is_listed);
        Some(Self { daemon, master, written: Some(&salt.master), is_moving, routes })
    }

    pub fn master_name(&self) -> &'a str {
        let configured = self.routes.first().map_or("its master", |route| route.host);
        self.written.map_or(configured, |written| &written.address)
    }

    pub fn shares_master_with(&self, other: &Self) -> bool {
        let theirs =
            |address: &str| other.routes.iter().flat_map(Route::addresses).any(|it| it == address);
        self.routes.iter().flat_map(Route::addresses).any(theirs)
    }

    /// One master of several is enough.
    pub fn unreachable(&self) -> Option<Report> {
        let Daemon { host: minion, .. } = *self.daemon;
        let first = self.routes.first().filter(|_| !self.daemon.is_signed_in())?;
        let Route { host, port, .. } = *first;
        if self.routes.iter().all(|route| route.says("unresolved")) {
            let summary = format!("{minion} cannot resolve {host}, the name of its Salt master.");
            let default =
                (host == "salt").then_some("`salt` is the name used when `master` is not set");
            let report = self.daemon.report(SALT_MASTER_UNRESOLVABLE, summary);
            let report = report.quoting([format!("getent ahosts {host} finds nothing")]);
            return Some(
                report.quoting(default).quoting(self.daemon.said(SALT_MASTER_UNRESOLVABLE)),
            );
        }
        let closed = |route: &Route| {
            let words = ["unresolved", "refused", "unreachable", "timeout"];
            let word = words.into_iter().find(|word| route.says(word))?;
            Some(format!("{}:{}: {word}", route.host, route.port))
        };
        let tried: Option<Vec<String>> = self.routes.iter().map(closed).collect();
        let said = self.daemon.said(SALT_MASTER_UNREACHABLE);
        // With the first port open, this is the one sign that the second is not.
        let lacks_publisher =
            self.daemon.is_running() && said.iter().any(|line| line.contains("publisher"));
        let summary = match (&tried, lacks_publisher) {
            (Some(_), _) => format!("{minion} cannot connect to its Salt master at {host}:{port}."),
            (None, true) => {
                format!("{minion} cannot connect to the publish port of its Salt master {host}.")
            }
            (None, false) => return None,
        };
        let report = self.daemon.report(SALT_MASTER_UNREACHABLE, summary);
        let report = report.quoting(tried.unwrap_or_default()).quoting(said);
        Some(match self.master.is_some_and(|master| !master.is_running()) {
            true => report.after_anywhere(&[]).after_units(&["salt-master"]),
            false => report,
        })
    }
}
