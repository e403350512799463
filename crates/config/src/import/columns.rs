//! What the headings of a table mean.

use super::{ranges, words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Name,
    Address,
    /// The name beside an address column, and otherwise the address.
    Host,
    /// The cluster address beside an address column, and otherwise the address.
    Internal,
    Role,
    User,
    Port,
    Key,
    Password,
    Interface,
    Labels,
    Taints,
}

const HEADINGS: [(Column, &str); 12] = [
    (
        Column::Name,
        "name hostname nodename servername machinename vmname 名称 名字 主机名 主机名称 节点名 节点名称 机器名 服务器名 服务器名称",
    ),
    (
        Column::Address,
        "ip ips address addr ipaddress ipaddr ipv4 ipv4address \
         hostip nodeip serverip sship sshaddress sshhost publicip \
         managementip mgmtip ansiblehost 地址 ip地址 主机ip 节点ip 服务器ip \
         主机地址 节点地址 管理ip 管理地址 外网ip 公网ip",
    ),
    (Column::Host, "host node server machine vm fqdn 主机 节点 服务器 机器"),
    (
        Column::Internal,
        "clusteraddress clusterip internalip internaladdress \
         privateip privateaddress 内网ip 内网地址 内部ip 集群ip 业务ip",
    ),
    (Column::Role, "role roles noderole nodetype type 角色 节点角色 集群角色 类型 节点类型"),
    (
        Column::User,
        "user username login sshuser account ansibleuser 用户 用户名 账号 帐号 账户 登录用户 ssh用户",
    ),
    (Column::Port, "port sshport ansibleport 端口 端口号 ssh端口"),
    (Column::Key, "identityfile keyfile keypath sshkey 密钥 私钥"),
    (
        Column::Password,
        "password passwd pass pwd sshpassword rootpassword sudopassword 密码 口令 登录密码 root密码 ssh密码",
    ),
    (Column::Interface, "interface iface nic 网卡 网卡名 网卡名称 接口"),
    (Column::Labels, "labels label 标签"),
    (Column::Taints, "taints taint 污点"),
];

fn column(heading: &str) -> Option<Column> {
    let named = |text: &str| {
        let word = words::folded(text);
        HEADINGS
            .iter()
            .find(|(_, words)| words.split(' ').any(|known| known == word))
            .map(|(column, _)| *column)
    };
    // Such as "IP (eth0)" and "主机名/Hostname".
    named(heading).or_else(|| named(heading.split(['(', '/', '[']).next()?))
}

pub(super) fn columns(headings: &[String]) -> Vec<Option<Column>> {
    let mut columns: Vec<_> = headings.iter().map(|cell| column(cell)).collect();
    for (loose, otherwise) in [(Column::Internal, Column::Internal), (Column::Host, Column::Name)] {
        if let Some(index) = columns.iter().position(|column| *column == Some(loose)) {
            let free = [Column::Address, otherwise]
                .into_iter()
                .find(|wanted| !columns.contains(&Some(*wanted)));
            columns[index] = free.or(Some(loose).filter(|_| loose == Column::Internal));
        }
    }
    // "Type" is the machine's size when there is also a "Role".
    if columns.iter().filter(|column| **column == Some(Column::Role)).count() > 1 {
        for (column, cell) in columns.iter_mut().zip(headings) {
            column.take_if(|_| ["type", "类型"].contains(&words::folded(cell).as_str()));
        }
    }
    columns
}

/// How many columns a row names, or 0 if it cannot be a header.
pub(super) fn score(row: &[String]) -> usize {
    let known: Vec<Column> = row.iter().filter_map(|cell| column(cell)).collect();
    let locates = known.iter().any(|column| {
        matches!(column, Column::Address | Column::Internal | Column::Host | Column::Name)
    });
    let cells = row.iter().filter(|cell| !cell.is_empty()).count();
    let has_address =
        row.iter().flat_map(|cell| cell.split([' ', ',', ';', '\t'])).any(ranges::is_address);
    let convincing =
        known.len() > 1 || known == [Column::Address] || (cells == 1 && !row[0].ends_with(':'));
    if locates && convincing && !has_address { known.len() } else { 0 }
}
