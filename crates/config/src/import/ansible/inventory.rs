//! Hosts, groups and their variables, and the YAML way of writing them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use crate::{
    MAX_NODES, Problem,
    check::{syntax, too_many_nodes},
    import::ranges,
    problem::quoted,
    yaml::{Entry, Yaml},
};

/// Bounds the work that repeated ranges and nested groups can ask for.
const MAX_STEPS: usize = 100 * MAX_NODES;

pub(super) type Vars = HashMap<String, Yaml>;

#[derive(Default)]
pub(super) struct Inventory {
    pub hosts: Vec<Host>,
    pub groups: BTreeMap<String, Group>,
    pub notes: Vec<Problem>,
    index_of: HashMap<String, usize>,
    steps: usize,
}

pub(super) struct Host {
    pub name: String,
    pub line: usize,
    /// One set for each mention, shared by the hosts of a range. Later ones win.
    pub vars: Vec<Rc<Vars>>,
    groups: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Group {
    pub vars: Vars,
    /// Each with the line that says so.
    pub parents: BTreeMap<String, usize>,
}

pub(super) fn vars_of(mapping: &Yaml) -> Vars {
    mapping.entries().iter().map(|entry| (entry.key.clone(), entry.value.clone())).collect()
}

/// Ansible takes `Ansible_Host` for a variable of the admin's own, without a word.
pub(super) fn miscased(vars: &Vars) -> impl Iterator<Item = Problem> {
    vars.iter().filter_map(|(name, value)| {
        let lower = name.to_lowercase();
        let is_slip =
            lower != *name && (lower.starts_with("ansible_") || lower.starts_with("kube_"));
        let message =
            || format!("{} has no effect, here or in Ansible; write it in lowercase", quoted(name));
        is_slip.then(|| Problem::warning("", message()).at(value.line))
    })
}

pub(in crate::import) fn is_yaml_inventory(document: &Yaml) -> bool {
    let is_group = |group: &Entry| {
        let hosts = group.value.get("hosts");
        let lists_hosts = hosts.is_collection() && !hosts.items().iter().any(Yaml::is_collection);
        lists_hosts || group.value.get("children").is_collection()
    };
    document.get("apiVersion").is_null() && document.entries().iter().any(is_group)
}

impl Inventory {
    /// Also reads what `ansible-inventory --list` prints.
    pub fn from_yaml(document: &Yaml) -> Result<Self, Problem> {
        let mut inventory = Self::default();
        for group in document.entries().iter().filter(|group| group.key != "_meta") {
            inventory.read_group(&group.key, &group.value)?;
        }
        for host in document.get("_meta.hostvars").entries() {
            if let Some(index) = inventory.index_of.get(&host.key) {
                inventory.hosts[*index].vars.push(vars_of(&host.value).into());
            }
        }
        Ok(inventory)
    }

    fn read_group(&mut self, name: &str, group: &Yaml) -> Result<(), Problem> {
        self.group(name);
        if !group.is_null()
            && group.entries().is_empty()
            && (!group.is_collection() || !group.items().is_empty())
        {
            let message =
                format!("the group {} must be a mapping of hosts, children and vars", quoted(name));
            return Err(Problem::error("", message).at(group.line));
        }
        for Entry { key, line, value } in group.entries() {
            let listed =
                std::iter::once(value).chain(value.items()).filter(|item| !item.text().is_empty());
            let listed = listed.map(|item| (item.text(), item.line, item.get("")));
            let members = value
                .entries()
                .iter()
                .map(|entry| (entry.key.as_str(), entry.line, &entry.value))
                .chain(listed);
            match key.as_str() {
                "vars" => self.group(name).vars.extend(vars_of(value)),
                "hosts" => {
                    for (pattern, line, vars) in members {
                        if !vars.text().is_empty() || !vars.items().is_empty() {
                            let message = format!(
                                "the host {} must be followed by a mapping, such as ansible_host: ADDRESS",
                                quoted(pattern)
                            );
                            return Err(Problem::error("", message).at(line));
                        }
                        self.add_hosts(pattern, name, vars_of(vars), line)?;
                    }
                }
                "children" => {
                    for (child, line, body) in members {
                        self.group(child).parents.insert(name.to_owned(), line);
                        self.read_group(child, body)?;
                    }
                }
                _ => {
                    let message = format!(
                        "skipped {}, as a group has only hosts, children and vars",
                        quoted(key)
                    );
                    self.notes.push(Problem::warning("", message).at(*line));
                }
            }
        }
        Ok(())
    }

    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    /// `pattern` is a host or a range of them, with or without a port.
    pub fn add_hosts(
        &mut self,
        pattern: &str,
        group: &str,
        mut vars: Vars,
        line: usize,
    ) -> Result<(), Problem> {
        let (pattern, port) = syntax::split_port(pattern);
        if let Some(port) = port {
            vars.entry("ansible_port".to_owned()).or_insert_with(|| Yaml::string(port, line));
        }
        let names = ranges::expand(pattern)
            .map_err(|cause| Problem::error("", format!("{} {cause}", quoted(pattern))).at(line))?;
        self.notes.extend(miscased(&vars));
        let vars = Rc::new(vars);
        self.group(group);
        for name in names {
            let index = *self.index_of.entry(name.clone()).or_insert(self.hosts.len());
            if index == self.hosts.len() {
                self.hosts.push(Host { name, line, vars: Vec::new(), groups: BTreeSet::new() });
            }
            self.steps += 1;
            if index == MAX_NODES || self.steps > MAX_STEPS {
                return Err(too_many_nodes().at(line));
            }
            let host = &mut self.hosts[index];
            let earlier = vars
                .get("ansible_host")
                .zip(host.vars.iter().rev().find_map(|vars| vars.get("ansible_host")));
            let moved = earlier.is_some_and(|(new, old)| new.text() != old.text());
            if !host.groups.insert(group.to_owned()) && !moved && self.notes.len() < MAX_NODES {
                let message = format!(
                    "duplicate: {} is already on line {}, and counts once",
                    quoted(&host.name),
                    host.line
                );
                self.notes.push(Problem::warning("", message).at(line));
            }
            if moved {
                let message = format!(
                    "duplicate: {} has another address on line {}",
                    quoted(&host.name),
                    host.line
                );
                return Err(Problem::error("", message).at(line));
            }
            host.vars.push(vars.clone());
        }
        Ok(())
    }

    /// For each host, all its groups in the order in which Ansible applies their variables.
    pub fn memberships(&self) -> Result<Vec<Vec<&str>>, Problem> {
        let mut depths = HashMap::new();
        for name in self.groups.keys() {
            self.depth(name, &mut depths, 0)?;
        }
        let mut steps = 0;
        let mut memberships = Vec::new();
        for host in &self.hosts {
            let mut groups = BTreeSet::from(["all"]);
            let mut waiting: Vec<&String> = host.groups.iter().collect();
            while let Some(name) = waiting.pop() {
                steps += 1;
                if steps > MAX_STEPS {
                    return Err(Problem::error(
                        "",
                        "the hosts are in far more groups than any cluster needs",
                    ));
                }
                if groups.insert(name) {
                    waiting.extend(
                        self.groups.get(name).into_iter().flat_map(|group| group.parents.keys()),
                    );
                }
            }
            if groups.iter().any(|name| !["all", "ungrouped"].contains(name)) {
                groups.remove("ungrouped");
            } else {
                groups.insert("ungrouped");
            }
            let priority = |name: &str| {
                self.groups.get(name)?.vars.get("ansible_group_priority")?.text().parse().ok()
            };
            let mut groups: Vec<&str> = groups.into_iter().collect();
            groups.sort_by_key(|name| {
                (
                    *name != "all",
                    depths.get(name).copied().unwrap_or(1),
                    priority(name).unwrap_or(1_i64),
                )
            });
            memberships.push(groups);
        }
        Ok(memberships)
    }

    fn depth<'a>(
        &'a self,
        name: &'a str,
        known: &mut HashMap<&'a str, usize>,
        climbed: usize,
    ) -> Result<usize, Problem> {
        if let Some(depth) = known.get(name) {
            return Ok(*depth);
        }
        let mut depth = usize::from(name != "all");
        for (parent, line) in self.groups.get(name).into_iter().flat_map(|group| &group.parents) {
            if climbed > 64 {
                let message = format!(
                    "the group {} is among its own children, or nested too deeply",
                    quoted(name)
                );
                return Err(Problem::error("", message).at(*line));
            }
            depth = depth.max(self.depth(parent, known, climbed + 1)? + 1);
        }
        known.insert(name, depth);
        Ok(depth)
    }
}
